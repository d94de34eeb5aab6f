"""A program that owns MPI runs studies on communicators of its own."""

from conftest import PROGRAM


def test_two_halves_of_a_communicator_each_match_a_serial_run(sotto):
    sotto.program = PROGRAM.parent / "tests" / "communicator_program"
    result = sotto(ranks=4)
    assert sorted(result.stdout.splitlines()) == [
        f"half={half} rank={rank}/2 input_error=true complete=true table={table} equal=true"
        for half in (0, 1)
        for rank, table in ((0, "true"), (1, "false"))
    ]
