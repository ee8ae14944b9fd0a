import numpy as np

import essential as es
from essential.features.blocks import Block
from essential.inputs.kinds import KINDS, Kind


def test_one_entry_gives_a_kind_its_columns_its_evidence_and_its_ablation(synthetic_files, synthetic, monkeypatch):
    data, labels = es.Dataset.read(synthetic_files.inputs["ppi"]), synthetic[1]
    answers = np.isin(data.proteins, labels.proteins[labels.y == 1])
    everyone = np.ones(len(data), bool)
    monkeypatch.setitem(
        KINDS, "answers", Kind(lambda data: [("answers", everyone)], lambda data, seed: [Block(everyone, [answers])])
    )
    told, untold = (es.Ensemble(data, without=out).fit(labels.proteins, labels.y) for out in ([], ["answers"]))
    assert set(untold.evidence()) == {"essential neighbours", "network position", "communities"}
    assert set(told.evidence()) == {*untold.evidence(), "answers"}
    assert told.evidence()["answers"][answers].min() > 1
