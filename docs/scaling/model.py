"""A model of the efficiency of study.toml on many ranks. docs/clusters.md explains its inputs."""

import math

# The study, from `sotto check`.
CORE_SECONDS = 1200 * 3600
CELLS = 840
REPETITIONS = 100_000
FILE_BYTES = 786e6
TEAM_SIZE = 32
# A repetition has up to 4 totals of 40 bytes, for each 8 bytes in the file.
REDUCED_BYTES = 20 * FILE_BYTES

# Measured, in seconds.
UNIT_TASK = 0.09
PER_TASK = 30e-6
PER_BYTE = 0.8e-9
PER_CELL = 150e-6
PER_CELL_AND_REPETITION = 44e-9
PLANNING_PER_CELL = 60e-6

# Assumed, in seconds or as a share.
LAUNCH = 10.0
PER_MESSAGE_IN_A_TEAM = 100e-6
PER_BYTE_IN_A_TEAM = 1e-9
PER_SYNC = 0.1
PER_BYTE_ON_DISK = 1 / 100e6
JITTER = 0.02

CHECKPOINT_EVERY = 60
# The program's own limit on rebuilding the file during a run.
REBUILD_SHARE = 0.005


def predict(ranks: int) -> str:
    teams = math.ceil((ranks - 1) / TEAM_SIZE)
    task = UNIT_TASK * max(4, teams / 128)
    compute = CORE_SECONDS / (ranks - 1)
    tasks = teams * compute / task

    # Each task has three barriers, a broadcast, a reduction and a gather.
    rounds = math.log2(TEAM_SIZE)
    meetings = 6 * rounds * PER_MESSAGE_IN_A_TEAM
    meetings += (rounds * REDUCED_BYTES + FILE_BYTES) / tasks * PER_BYTE_IN_A_TEAM

    # Rank 0 is one server with three kinds of customer: how many come, and how long each takes.
    checkpoints = compute / CHECKPOINT_EVERY
    visits = [
        (tasks, PER_TASK + PER_BYTE * FILE_BYTES / tasks),
        (CELLS, PER_CELL + PER_CELL_AND_REPETITION * REPETITIONS),
        (checkpoints, PER_SYNC + PER_BYTE_ON_DISK * FILE_BYTES / checkpoints),
    ]
    load = sum(count * time for count, time in visits) / compute
    if load >= 1:
        return f"| {ranks:,} | rank 0 is the limit | | | |"
    # The mean wait in an M/G/1 queue (Pollaczek and Khinchine).
    wait = sum(count * time**2 for count, time in visits) / compute / (2 * (1 - load))

    running = compute * (1 + (meetings + wait + visits[0][1]) / task + JITTER + REBUILD_SHARE)
    alone = LAUNCH + PLANNING_PER_CELL * CELLS + PER_SYNC + PER_BYTE_ON_DISK * FILE_BYTES
    wall = running + task + alone
    efficiency = CORE_SECONDS / (ranks * wall)
    return (f"| {ranks:,} | {wall / 60:.1f} min | {tasks / wall:,.0f} | {load:.1%} "
            f"| {efficiency:.1%} |")


if __name__ == "__main__":
    print("| ranks | time | tasks a second | rank 0 busy | efficiency |\n|---|---|---|---|---|")
    for count in (256, 1024, 4096, 16384):
        print(predict(count))
