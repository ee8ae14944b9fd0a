// The protein report: each section that this run has data for.

import { showCommunities } from "community-list";
import { reveal } from "detail-links";
import { byId, html } from "dom";
import { showCoverage, showSteps } from "input-summary";
import { showAccuracy, showExpectedAccuracy } from "model-accuracy";
import { showProteinPanel } from "protein-panel";
import { showRankMoves } from "rank-moves";
import { showRanking } from "ranking";
import { data } from "records";

showRanking();
showProteinPanel();
if (data.windows) showRankMoves();
if (data.communities) showCommunities();
if (data.expected?.left_out.length) showExpectedAccuracy();
if (data.accuracy) showAccuracy();
if (data.steps) showSteps();
showCoverage();

for (const heading of document.querySelectorAll("h2")) {
  byId("contents").append(html("button", { class: "tool", onclick: () => reveal(heading) }, heading.textContent));
}

// A link to a protein or a community opens there.
const linked = document.querySelector(".panel:not([hidden])");
if (linked) reveal(linked);
