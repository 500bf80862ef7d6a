"""`aftercall backup` and `aftercall restore`, run as a user runs them."""

from tests.support.forking import run_command


def aftercall(server, *arguments, **options):
    """In the environment of that server, which need not be running."""
    return run_command(arguments, server.env, server.folder, **options)


def succeeds(server, *arguments, **options):
    done = aftercall(server, *arguments, **options)
    assert done.returncode == 0, done.stderr.decode()
    return done


def refusal(server, *arguments, **options):
    """The one line that it fails with."""
    done = aftercall(server, *arguments, **options)
    assert done.returncode == 1
    (line,) = done.stderr.decode().splitlines()
    return line
