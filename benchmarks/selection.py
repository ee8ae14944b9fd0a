"""Community selection against scikit-learn's RFE on Krogan: time, and ECDEP's held-out AP with each."""

import time
from unittest import mock

import numpy as np
from sklearn.feature_selection import RFE
from sklearn.svm import SVC

import essential as es
from benchmarks.common import print_header, print_row
from benchmarks.organisms import load

SELECTORS = {
    '`RFE(SVC(kernel="linear"))`': lambda x, y: RFE(SVC(kernel="linear"), n_features_to_select=64).fit(x.toarray(), y),
    "`SvmRfe`": lambda x, y: es.SvmRfe(64).fit(x, y),
    "`SvmRfe(step=1)`": lambda x, y: es.SvmRfe(64, step=1).fit(x, y),
}


class Timed:
    """Stands in for ECDEP's selector. Each fold is selected once, and trained on with several seeds."""

    def __init__(self, select):
        self.select, self.done, self.seconds = select, {}, []

    def fit(self, x, y):
        if y.tobytes() not in self.done:
            start = time.perf_counter()
            self.done[y.tobytes()] = self.select(x, y)
            self.seconds.append(time.perf_counter() - start)
        return self.done[y.tobytes()]


def main():
    data, labels = load("krogan")
    print_header("Selector", "Seconds a fold", "Speed-up", "Held-out AP")
    slowest = None
    for name, select in SELECTORS.items():
        timed = Timed(select)
        with mock.patch("essential.models.ecdep.SvmRfe", return_value=timed):
            aps = [es.cross_validate(es.ECDEP(data, random_state=seed), labels).metrics["ap"] for seed in range(3)]
        seconds = np.mean(timed.seconds)
        slowest = slowest or seconds
        print_row(name, f"{seconds:.2f}", f"{slowest / seconds:.0f}x", f"{np.mean(aps):.3f}")
