from support.stress import stress


def test_eight_processes_killed_at_random_tear_no_file_and_lose_no_patch_or_ledger_entry(work):
    counts, problems = stress(work, seconds=6, seed=1)
    assert problems == []
    assert all(counts[event] for event in ("open", "expand", "patch", "patch across", "repo"))
