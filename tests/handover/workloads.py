"""Work that verifies what it reads. Each is a generator that yields after each round."""

import errno
import itertools
import mmap
import os
import random
import re
import sqlite3
import subprocess
from contextlib import closing, contextmanager, suppress

KEYS = 24


def errors_of_a_crash():
    """A descriptor whose file was lost gets EIO. Before Linux 6.9, calls under way fail too."""
    release = tuple(map(int, re.findall(r"\d+", os.uname().release)[:2]))
    return (errno.EIO,) if release >= (6, 9) else (errno.EIO, errno.ECONNABORTED)


@contextmanager
def allowing(*codes):
    try:
        yield
    except OSError as error:
        if error.errno not in codes:
            raise


@contextmanager
def opened(path, flags):
    descriptor = os.open(path, flags, 0o644)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def sync(path):
    with opened(path, os.O_RDONLY) as descriptor:
        os.fsync(descriptor)


def read_to_end(descriptor):
    return b"".join(iter(lambda: os.read(descriptor, 100_000), b""))


def value_of(key, version):
    chance = random.Random(f"{key} {version}")
    return b"%16d" % version + chance.randbytes(chance.choice([10, 5_000, 70_000, 600_000]))


def put_values(folder, seed, excused):
    """Writes in place under an `atomic` rule, and through a temporary name that it reuses."""
    chance = random.Random(seed)
    for version in itertools.count(seed * 10**9):
        key = f"{chance.choice(['atomic', 'renamed'])}-{chance.randrange(KEYS)}"
        path = folder / (key if key.startswith("atomic") else f"temporary-{seed}")
        value = value_of(key, version)
        with allowing(*excused):
            with opened(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC) as file:
                done = 0
                while done < len(value):
                    done += os.write(file, value[done:done + 50_000])
            with allowing(*([errno.ENOENT] if excused else [])):
                path.rename(folder / key)
        yield


def get_values(folder, seed, excused):
    chance = random.Random(seed)
    while True:
        with allowing(*excused[1:]):
            names = os.listdir(folder)
            assert len(names) == len(set(names)), f"a name is listed twice: {names}"
        key = f"{chance.choice(['atomic', 'renamed'])}-{chance.randrange(KEYS)}"
        with allowing(errno.ENOENT, *excused), opened(folder / key, os.O_RDONLY) as file:
            if chance.random() < 0.5:
                os.posix_fadvise(file, 0, 0, os.POSIX_FADV_DONTNEED)
            value = read_to_end(file)
            assert value[:16].strip().isdigit(), f"{key} begins with {value[:16]!r}"
            assert value == value_of(key, int(value[:16])), f"{key} has {len(value)} wrong bytes"
        yield


def append_and_sync(path, excused):
    """Whatever was synced must stay, and whatever is there must be what was written."""
    def block(number):
        return random.Random(number).randbytes(3000)

    synced = 0
    while True:
        with allowing(*excused), opened(path, os.O_RDWR | os.O_CREAT) as file:
            size = os.lseek(file, 0, os.SEEK_END)
            assert size >= synced, f"{synced - size} synced bytes are gone"
            count = size // 3000
            for number in range(max(count - 20, 0), count):
                assert os.pread(file, 3000, number * 3000) == block(number), f"block {number}"
            for number in range(count, count + 6):
                if os.pwrite(file, block(number), number * 3000) < 3000:
                    break
                if number == count + 2:
                    os.fsync(file)
                    synced = (number + 1) * 3000
        yield


def edit_at_random(path):
    """As fsx does: writes, mapped writes, truncations and reads of one file, against a model."""
    chance, model = random.Random(1), bytearray()
    with opened(path, os.O_RDWR | os.O_CREAT) as file:
        while True:
            start = chance.randrange(1 << 20)
            end = start + chance.randrange(1, 1 << 17)
            action = chance.choice(["write", "map", "truncate", "read", "reread", "sync"])
            if action == "write":
                model.extend(bytes(max(end - len(model), 0)))
                model[start:end] = chance.randbytes(end - start)
                assert os.pwrite(file, model[start:end], start) == end - start
            elif action == "map" and end <= len(model):
                with mmap.mmap(file, len(model)) as mapping:
                    model[start:end] = mapping[start:end] = chance.randbytes(end - start)
            elif action == "truncate":
                model = model[:end].ljust(end, b"\0")
                os.ftruncate(file, end)
            elif action == "sync":
                os.fsync(file)
            elif action == "reread":
                os.posix_fadvise(file, 0, 0, os.POSIX_FADV_DONTNEED)
            assert os.pread(file, end - start, start) == model[start:end], action
            assert os.fstat(file).st_size == len(model), action
            yield


def transfer_in_sqlite(path, seed):
    """Moves amounts between accounts in WAL mode, so that their sum stays zero."""
    chance = random.Random(seed)
    with closing(sqlite3.connect(path, timeout=100, isolation_level=None)) as database:
        while database.execute("PRAGMA journal_mode").fetchone() != ("wal",):
            with suppress(sqlite3.OperationalError):  # this one does not wait for a lock
                database.execute("PRAGMA journal_mode=WAL")
        database.execute("PRAGMA wal_autocheckpoint=50")
        database.execute("CREATE TABLE IF NOT EXISTS accounts (id PRIMARY KEY, amount, note)")
        while True:
            amount = chance.randrange(1000)
            database.execute("BEGIN IMMEDIATE")
            for change in (amount, -amount):
                database.execute(
                    "INSERT INTO accounts VALUES (?1, ?2, ?3) "
                    "ON CONFLICT (id) DO UPDATE SET amount = amount + ?2, note = ?3",
                    (chance.randrange(200), change, chance.randbytes(2000)))
            database.execute("COMMIT")
            assert database.execute("SELECT sum(amount) FROM accounts").fetchone() == (0,)
            assert database.execute("PRAGMA integrity_check").fetchone() == ("ok",)
            yield


def build_with_ccache(cache, folder):
    """Compiles each source twice: the second must be a hit, with the same object."""
    def run(*command):
        return subprocess.run(command, cwd=folder, check=True, stdout=subprocess.PIPE, text=True,
                              env={"PATH": os.environ["PATH"], "CCACHE_DIR": str(cache)}).stdout

    for number in itertools.count(1):
        (folder / "source.c").write_text(f"int number(void) {{ return {number}; }}\n")
        for name in ("first.o", "second.o"):
            run("ccache", "gcc", "-c", "source.c", "-o", name)
        assert (folder / "first.o").read_bytes() == (folder / "second.o").read_bytes()
        counts = dict(line.split() for line in run("ccache", "--print-stats").splitlines())
        hits = int(counts["direct_cache_hit"]) + int(counts["preprocessed_cache_hit"])
        assert (hits, int(counts["cache_miss"])) == (number, number), counts
        yield
