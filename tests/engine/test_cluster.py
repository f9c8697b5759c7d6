"""A real Dask cluster of two worker processes, all on 127.0.0.1 and with no dashboard."""

import os
import socket
import sys

import psutil
import pytest
from helpers import ROOT

import circuitsim as cs
from circuitsim.engine import cluster

distributed = pytest.importorskip("distributed")

MULTIPLIER = ROOT / "circuits/multiplier.circ"
JOB = {"defines": {"N": 13}, "formula": "p = a * b + (a[5:0] == 9 and b > 7000)", "method": "exhaustive"}


@pytest.fixture(scope="module")
def client():
    with (
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            silence_logs=50,
        ) as local,
        distributed.Client(local, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture(autouse=True)
def small_jobs_go_too(monkeypatch):
    monkeypatch.setattr(cluster, "_LEAST_JOB_SECONDS", 0)
    monkeypatch.setattr(cluster, "_TASK_SECONDS", (0.001, 0.002))


def counts(report):
    return [(score.tp, score.fp, score.fn, score.tn, len(score.counterexamples)) for score in report.outputs]


def on_cluster(scheduler, **options):
    tasks = set()
    report = cs.verify(MULTIPLIER, scheduler=scheduler, progress=lambda task, *_: tasks.add(task), **options)
    assert any("cluster" in task for task in tasks)
    return report


def test_enumeration_and_errors_by_address(client):
    job = JOB | {"defines": {"N": 10}, "formula": "p = a * b + (a[5:0] == 9)", "errors": True}
    here, there = cs.verify(MULTIPLIER, **job), on_cluster(client.scheduler.address, **job)
    assert counts(there) == counts(here)
    assert there.errors[0].to_dict() == pytest.approx(here.errors[0].to_dict())
    for inputs, _, _ in there["p[0]"].counterexamples:
        assert inputs["a"] % 64 == 9


def test_sampling_draws_the_same_rows(client):
    job = JOB | {"method": "sample", "samples": 1 << 22, "seed": 5}
    assert counts(on_cluster(client, **job)) == counts(cs.verify(MULTIPLIER, **job))


def test_timeout_abandons_the_job(client):
    report = on_cluster(client, defines={"N": 22}, formula="p = b * a", method="exhaustive", timeout=1.5)
    assert report.verdict == "unproven"


def test_a_worker_is_killed_in_mid_run(client):
    workers, killed = list(client.run(os.getpid).values()), []

    def kill_one(task, share, seconds):
        if 0 < share < 1 and not killed:
            killed.append(workers[0])
            psutil.Process(workers[0]).kill()

    report = cs.verify(MULTIPLIER, scheduler=client, progress=kill_one, backend="tape", **JOB)
    assert killed
    assert counts(report) == counts(cs.verify(MULTIPLIER, **JOB))


def test_no_scheduler_at_the_address(monkeypatch):
    monkeypatch.setattr(cluster, "_CONNECT_SECONDS", 0.2)
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))  # Held and not listening, so nothing can answer there.
        with pytest.raises(cs.CircuitError, match="no Dask scheduler answers"):
            cs.verify(MULTIPLIER, scheduler=f"tcp://127.0.0.1:{ours.getsockname()[1]}")


def test_the_extra_is_named_when_missing(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(cs.CircuitError, match="'cluster' extra"):
        cs.verify(MULTIPLIER, scheduler=object())
