"""Importing, threads, forks and exits, each in a process of its own."""

import os
import subprocess
import sys
import textwrap

import pytest


def python(program):
    # Without -P, the sources in the working directory would hide the installed package.
    command = [sys.executable, "-P", "-c", textwrap.dedent(program)]
    environment = os.environ | {"RAYON_NUM_THREADS": "2"}
    result = subprocess.run(command, capture_output=True, text=True, timeout=200, env=environment)
    assert result.returncode == 0, result.stderr
    return result.stdout.strip()


def test_the_import_is_quick_and_needs_only_numpy():
    program = """
        import sys, time, numpy
        start = time.process_time()
        import warpmat
        print(time.process_time() - start)
        assert warpmat.inv(numpy.eye(2))[0, 0] == 1
        assert not {"torch", "jax", "cupy", "warpmat._derivatives"} & set(sys.modules)
    """
    assert min(float(python(program)) for _ in range(3)) < 0.05


def test_other_threads_run_during_a_call_and_results_die_anywhere():
    program = """
        import sys, threading, numpy, warpmat
        # Now only a call that gives up the GIL lets the other thread in.
        sys.setswitchinterval(1000)
        a, started, seen = numpy.broadcast_to(numpy.eye(64), (4000, 64, 64)), threading.Event(), []
        thread = threading.Thread(target=lambda: (started.wait(), seen.append("during")))
        thread.start()
        started.set()
        kept_until_exit = warpmat.det(a)
        seen.append("after")
        thread.join()
        box = [numpy.from_dlpack(warpmat.inv(a[:2]))]
        threading.Thread(target=box.clear).start()
        print(seen)
    """
    assert python(program) == "['during', 'after']"


def test_a_forked_child_gets_the_right_answer():
    program = """
        import multiprocessing, numpy, warpmat
        def halves(n):
            a = numpy.broadcast_to(2 * numpy.eye(n), (2**21 // n**2, n, n))
            return bool((warpmat.inv(a) == a / 4).all())
        assert halves(8)
        with multiprocessing.get_context("fork").Pool(1) as pool:
            print(pool.map_async(halves, [8, 1025]).get(60))
    """
    assert python(program) == "[True, True]"


def test_a_fork_during_another_threads_first_call_does_not_hang():
    program = """
        import os, signal, threading, time, numpy, warpmat
        a = numpy.broadcast_to(numpy.eye(8), (20000, 8, 8))
        def in_a_child(work):
            if (child := os.fork()) == 0:
                signal.alarm(20)
                os._exit(work())
            return os.waitpid(child, 0)[1] != 0
        def trial(pause):
            threading.Thread(target=warpmat.inv, args=[a]).start()
            time.sleep(pause)
            return in_a_child(lambda: int((warpmat.inv(a) != a).any()))
        print(any(in_a_child(lambda: trial(k * 1e-5)) for k in range(80)))
    """
    assert python(program) == "False"


def test_a_forked_child_is_refused_the_gpu(cuda):
    program = """
        import multiprocessing, torch, warpmat
        a = torch.eye(3, device="cuda")
        warpmat.inv(a)
        def attempt():
            try:
                warpmat.inv(a)
            except Exception:
                print("refused", flush=True)
        child = multiprocessing.get_context("fork").Process(target=attempt)
        child.start()
        child.join(60)
    """
    assert python(program) == "refused"


@pytest.mark.parametrize("ending", ["", "warpmat.torch.disable()"])
def test_a_program_ends_cleanly_with_or_without_disable(ending):
    program = f"""
        import torch, warpmat
        warpmat.torch.enable(["cuda", "cpu"] if torch.cuda.is_available() else ["cpu"])
        a = torch.eye(3).repeat(100, 1, 1).requires_grad_()
        torch.linalg.inv(a).sum().backward()
        {ending}
        print(warpmat.torch.stats()["linalg_inv_ex"])
    """
    assert python(program) == "{'served': 1, 'declined': 0}"
