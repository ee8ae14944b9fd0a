"""The page that ``essential predict`` and ``evaluate`` write."""

from typing import Any

from dyngraph.report import render
from essential.data.labels import Labels
from essential.features.homology import voting_references
from essential.report import relations
from essential.report.accuracy import N_CURVES, accuracy
from essential.report.proteins import evidence_by_kind, listed_proteins
from essential.report.results import Results
from essential.report.summary import expectation, verdict
from essential.report.windows import N_RANKED_WINDOWS, windows


def _page_data(results: Results) -> dict[str, Any]:
    best, listed, timeline = results.best, listed_proteins(results), results.timeline
    dataset = best.data
    return {
        "proteins": listed.to_pydict(),
        "evidence": evidence_by_kind(results, listed),
        "interactions": relations.interactions(dataset, listed),
        "terms": relations.terms(timeline.data if timeline else dataset, listed),
        "communities": results.communities and relations.communities(dataset, results.communities, listed),
        "homologs": relations.homologs(best, listed),
        "paralogs": relations.paralogs(dataset, listed),
        "windows": timeline and windows(timeline, listed),
        "accuracy": accuracy(results) if best.metrics else None,
        "expected": results.expected,
        "steps": dataset.events.steps.to_pydict() if dataset.events else None,
    }


def report_page(results: Results) -> str:
    """The headline and the ranking are those of the model with the highest AUC."""
    best = results.best
    dataset, labels = best.data, best.labels or Labels(best.data.proteins[:0], best.y[:0])
    coverage, others = [*dataset.coverage, *labels.coverage], voting_references(dataset)
    return render(
        "report.html",
        __package__,
        data=_page_data(results) | {"coverage": [vars(row) for row in coverage]},
        results=results,
        best=best,
        model=results.best_first[0],
        dataset=dataset,
        notes=[*dataset.notes, *labels.notes],
        coverage=coverage,
        own_species=[reference.name for reference in dataset.references if reference not in others],
        verdict=verdict(results.metrics) if len(results.by_model) > 1 else "",
        expectation=expectation(results.expected) if results.expected else "",
        n_curves=N_CURVES,
        n_ranked_windows=N_RANKED_WINDOWS,
    )
