"""`ingot pull` and hub names, against a hub on loopback."""

import fcntl
import json
import os
import random
import ssl
import subprocess
from pathlib import Path

import huggingface_hub
import pytest
from mock_hub import OLD_NAME, REPO, MockHub, blob_name

SAMPLES = Path(__file__).parents[1] / "data" / "formats"
WEIGHTS = random.Random(1).randbytes(100_000)
BLOB = blob_name("m.gguf", WEIGHTS)
SMALL = {"config.json": b'{"model_type": "toy"}', "tokenizer.json": b"{}"}
FOLDER = {**SMALL, "model.safetensors": (SAMPLES / "sample.safetensors").read_bytes()}
UNNEEDED = {"README.md": b"hi", "onnx/model.onnx": b"o", "pytorch_model.bin": b"b", "m.gguf": b"g"}


@pytest.fixture
def cache(tmp_path):
    return tmp_path / "hf home" / "hub"


@pytest.fixture
def blobs(cache):
    return cache / "models--owner--toy" / "blobs"


@pytest.fixture
def hub(cache, monkeypatch):
    for name in list(os.environ):
        if name.startswith(("HF_", "HUGGING", "TRANSFORMERS_OFFLINE")):
            monkeypatch.delenv(name)
    with MockHub() as server:
        server.files = {"m.gguf": WEIGHTS}
        monkeypatch.setenv("HF_ENDPOINT", server.url + "/")
        monkeypatch.setenv("HF_HOME", str(cache.parent))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield server


@pytest.fixture
def pull(ingot, hub):
    def run(name=REPO, *arguments, **options):
        return Path(ingot("pull", name, *arguments, **options).stdout.removesuffix("\n"))

    return run


def contents(folder):
    return {str(p.relative_to(folder)): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def test_a_mirror_that_lists_only_branches(pull, hub):
    hub.lists_only_branches = True
    assert pull(f"{REPO}:m.gguf").read_bytes() == WEIGHTS


def test_only_what_is_needed_is_fetched_and_only_once(pull, hub):
    hub.files = UNNEEDED | FOLDER
    assert contents(pull(REPO, "--no-weights")) == SMALL
    assert contents(pull()) == FOLDER
    assert sorted(name for name, _ in hub.downloads) == sorted(FOLDER)


def test_shards_are_those_of_the_index(pull, ingot, hub):
    index = json.dumps({"weight_map": {"a": "1.safetensors", "b": "2.safetensors"}}).encode()
    needed = SMALL | {
        "model.safetensors.index.json": index,
        "1.safetensors": b"1",
        "2.safetensors": b"2",
    }
    hub.files = needed | {"consolidated.safetensors": b"12"}
    assert contents(pull()) == needed
    del hub.files["2.safetensors"]
    assert "'2.safetensors', which is missing" in ingot("pull", REPO, status=1).stderr


def test_a_new_commit_reuses_blobs_and_a_failed_one_changes_nothing(pull, ingot, hub):
    hub.files = FOLDER
    old = pull()
    hub.commit, hub.files, hub.faults = "b" * 40, FOLDER | {"config.json": b"{ }"}, [404]
    ingot("pull", REPO, status=1)
    assert pull(env={"HF_HUB_OFFLINE": "1"}) == old
    hub.downloads.clear()
    assert contents(pull()) == hub.files
    assert hub.downloads == [("config.json", 0)]


def test_hugging_faces_client_reads_our_cache(pull, hub, cache):
    hub.files = FOLDER
    folder = pull()
    found = huggingface_hub.snapshot_download(REPO, cache_dir=cache, local_files_only=True)
    assert Path(found) == folder
    report = huggingface_hub.scan_cache_dir(cache)
    assert not report.warnings
    assert (cache / "CACHEDIR.TAG").read_text().startswith("Signature: 8a477f597d28d172789f0688")
    assert report.size_on_disk == sum(map(len, FOLDER.values()))


def test_we_read_its_cache_and_complete_it(ingot, pull, hub, cache):
    hub.files = FOLDER | {"tokenizer_config.json": b"{ }"}
    for name in FOLDER:
        huggingface_hub.hf_hub_download(REPO, name, cache_dir=cache, endpoint=hub.url, token=False)
    assert contents(pull(env={"HF_HUB_OFFLINE": "1"})) == FOLDER
    hub.downloads.clear()
    ingot("inspect", REPO)
    assert hub.downloads == [("tokenizer_config.json", 0)]


def test_a_cache_filled_by_others_gets_its_template_or_a_warning(ingot, hub, cache):
    hub.files = FOLDER | {"tokenizer_config.json": b"{ }", "chat_template.jinja": b"hi"}
    for name in hub.files.keys() - {"chat_template.jinja"}:
        huggingface_hub.hf_hub_download(REPO, name, cache_dir=cache, endpoint=hub.url, token=False)
    hub.refusal = 403
    assert "warning: using the cached" in ingot("inspect", REPO).stderr
    hub.refusal = None
    hub.downloads.clear()
    ingot("inspect", REPO)
    assert hub.downloads == [("chat_template.jinja", 0)]


def test_a_cached_model_needs_no_network(ingot, pull, hub, blobs):
    assert "HF_HUB_OFFLINE" in ingot("pull", REPO, status=1, env={"HF_HUB_OFFLINE": "on"}).stderr
    ingot("pull", REPO, status=1, env={"TRANSFORMERS_OFFLINE": "1"})
    assert not hub.tokens
    hub.files = FOLDER
    pull(REPO, "--no-weights")
    first = ingot("inspect", REPO).stdout
    hub.tokens.clear()
    assert ingot("inspect", REPO).stdout == first
    assert not hub.tokens
    (blobs / blob_name("model.safetensors", FOLDER["model.safetensors"])).unlink()
    assert ingot("inspect", REPO).stdout == first


@pytest.mark.parametrize("name", ["models/x.gguf", "here/typo", "./a/b", "a/b/c", "plain"])
def test_a_mistyped_path_does_not_go_to_the_hub(ingot, hub, name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("here").mkdir()
    assert f"{name}: no such file" in ingot("inspect", name, status=1).stderr
    assert not hub.tokens


def test_a_gguf_file_is_chosen_by_type_or_name(ingot, pull, hub):
    names = ["t-Q4_K.gguf", "t-Q4_K_M.gguf", "t-BF16.gguf", "t.f16.gguf", "a b/#?%é.gguf"]
    passed_over = ["mmproj-f16.gguf", "t-Q4_K-00001-of-00002.gguf"]
    hub.files = {name: name.encode() for name in names + passed_over}
    for selector, name in zip(["Q4_K", "q4_k_m", "BF16", "F16", names[-1]], names, strict=True):
        assert pull(f"{REPO}:{selector}").read_text() == name
    for name in (REPO, f"{REPO}:Q2_K"):
        assert ingot("pull", name, status=1).stderr.splitlines()[1:] == [f"  {n}" for n in names]


def test_all_parts_of_a_split_gguf_arrive(pull, hub):
    parts = [f"Q8_0/t-Q8_0-0000{number}-of-00003.gguf" for number in (1, 2, 3)]
    hub.files = {name: name.encode() for name in [*parts, "t-Q4_0.gguf"]}
    first = pull(f"{REPO}:Q8_0")
    assert first.read_text() == parts[0]
    assert [path.read_text() for path in sorted(first.parent.iterdir())] == parts


def test_tokenizer_model_stands_in_for_tokenizer_json(pull, hub):
    hub.files = {"tokenizer.model": b"pieces", "config.json": b"{}"}
    assert (pull(REPO, "--no-weights") / "tokenizer.model").read_bytes() == b"pieces"


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (UNNEEDED.keys() - {"m.gguf"}, "neither"),
        (["t-00001-of-00002.gguf"], "00002-of-00002.gguf' is missing"),
    ],
)
def test_a_repository_without_a_usable_model(ingot, hub, files, message):
    hub.files = dict.fromkeys(files, b"x")
    assert message in ingot("pull", REPO, status=1).stderr


@pytest.mark.parametrize(
    ("faults", "starts"),
    [
        (["cut", "cut"], [0, 50_000, 75_000]),
        (["cut", "ignore range"], [0, 50_000]),
        ([503, 429], [0, 0, 0]),
        (["stall"], [0, 0]),
    ],
)
def test_passing_faults_are_retried(pull, hub, faults, starts):
    hub.faults = list(faults)
    assert pull(env={"HF_HUB_DOWNLOAD_TIMEOUT": "1"}).read_bytes() == WEIGHTS
    assert [start for _, start in hub.downloads] == starts


def test_retries_end_and_the_next_run_resumes(ingot, pull, hub):
    hub.faults = ["cut", 500, 500, 500, 500]
    assert "HTTP 500" in ingot("pull", REPO, status=1).stderr
    assert pull().read_bytes() == WEIGHTS
    assert hub.downloads[-1] == ("m.gguf", 50_000)


@pytest.mark.parametrize(
    ("left", "starts"),
    [(b"junk", [4, 0]), (WEIGHTS, []), (WEIGHTS + b"!", [0])],
    ids=["wrong", "whole", "too long"],
)
def test_what_an_earlier_run_left_is_checked(pull, hub, blobs, left, starts):
    blobs.mkdir(parents=True)
    (blobs / f"{BLOB}.incomplete").write_bytes(left)
    assert pull().read_bytes() == WEIGHTS
    assert [start for _, start in hub.downloads] == starts


@pytest.mark.parametrize(
    ("name", "fault", "message"),
    [
        ("m.gguf", "corrupt", "expected sha256"),
        ("notes.txt", "corrupt", "expected sha1"),
        ("m.gguf", "too long", "more than the 100000 bytes"),
    ],
)
def test_wrong_bytes_never_become_a_blob(ingot, hub, blobs, name, fault, message):
    hub.files, hub.faults = {name: WEIGHTS}, [fault]
    assert message in ingot("pull", f"{REPO}:{name}", status=1).stderr
    assert not (blobs / blob_name(name, WEIGHTS)).exists()


def test_a_second_pull_waits_for_the_first(ingot, hub, cache, blobs):
    lock = cache / ".locks" / "models--owner--toy" / f"{BLOB}.lock"
    lock.parent.mkdir(parents=True)
    with lock.open("w") as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        second = subprocess.Popen([ingot.path, "pull", REPO], text=True, **pipes)
        assert "Waiting" in second.stderr.readline()
        blobs.mkdir(parents=True)
        (blobs / BLOB).write_bytes(WEIGHTS)
    assert Path(second.communicate(timeout=60)[0].strip()).read_bytes() == WEIGHTS
    assert not hub.downloads


def test_a_lock_that_its_holder_deleted_is_taken_anew(ingot, hub, cache):
    lock = cache / ".locks" / "models--owner--toy" / f"{BLOB}.lock"
    lock.parent.mkdir(parents=True)
    with lock.open("w") as first, lock.with_suffix(".new").open("w") as third:
        fcntl.flock(first, fcntl.LOCK_EX)
        fcntl.flock(third, fcntl.LOCK_EX)
        second = subprocess.Popen([ingot.path, "pull", REPO], text=True, stderr=subprocess.PIPE)
        assert "Waiting" in second.stderr.readline()
        os.replace(third.name, lock)
        first.close()
        assert "Waiting" in second.stderr.readline()
    second.communicate(timeout=60)
    assert second.returncode == 0


def test_a_group_can_share_the_locks(ingot, hub, cache):
    subprocess.run([ingot.path, "pull", REPO], umask=0o022, check=True)
    assert [lock.stat().st_mode & 0o777 for lock in cache.rglob("*.lock")] == [0o664]


def test_a_pull_with_nothing_new_writes_nothing(pull, hub, cache):
    def state():
        return {path: (path.lstat().st_ino, path.lstat().st_mtime_ns) for path in cache.rglob("*")}

    hub.files = FOLDER
    pull()
    before = state()
    pull()
    assert state() == before


def test_a_cache_without_links(pull, hub, cache, blobs, monkeypatch):
    hub.files = FOLDER | {"tokenizer_config.json": FOLDER["tokenizer.json"]}
    linked = pull(f"{REPO}:config.json")
    hub.commit = "b" * 40
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_DISABLE_SYMLINKS", True)
    options = {"cache_dir": cache, "endpoint": hub.url, "token": False}
    huggingface_hub.hf_hub_download(REPO, "model.safetensors", **options)
    hub.downloads.clear()
    folder = pull(env={"HF_HUB_DISABLE_SYMLINKS": "1"})
    assert contents(folder) == hub.files and not any(p.is_symlink() for p in folder.iterdir())
    assert pull() == folder and hub.downloads == [("tokenizer.json", 0)]
    assert list(blobs.iterdir()) == [linked.resolve()]


@pytest.mark.parametrize(
    "forms",
    [
        ["<{}>;rel=next"],
        ['<http://127.0.0.1/?cursor=99>; rel="last", <{}>; title="x"; REL="next"'],
        ['<http://127.0.0.1/?cursor=99>; rel="last"', '<{}>; rel="next"'],
    ],
)
def test_every_spelling_of_a_link_leads_to_the_next_page(pull, hub, forms):
    hub.files, hub.link_forms = UNNEEDED | FOLDER, forms
    assert contents(pull()) == FOLDER


def test_a_renamed_repository_gets_the_token(pull, hub):
    assert pull(OLD_NAME, env={"HF_TOKEN": "secret"}).read_bytes() == WEIGHTS
    assert (set(hub.tokens), hub.encodings) == ({"Bearer secret"}, {"identity"})


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({"RateLimit": '"resolvers";r=0;t=200', "Retry-After": "5"}, 201),
        ({"RateLimit": '"resolvers"; r = 7; t = 200', "Retry-After": "5"}, 5),
        ({"Retry-After": "86400"}, 301),
    ],
)
def test_the_hub_says_how_long_to_wait(ingot, hub, headers, seconds):
    hub.refusal, hub.extra_headers = 429, headers
    with subprocess.Popen([ingot.path, "pull", REPO], text=True, stderr=subprocess.PIPE) as child:
        line = child.stderr.readline()
        child.kill()
    assert line == f"Waiting {seconds} s, as the hub asks\n"


def test_the_hubs_warning_is_shown_once(ingot, hub):
    hub.extra_headers = {"X-HF-Warning": "topic; Please log in."}
    assert ingot("pull", REPO).stderr.count("the hub warns: Please log in.\n") == 1


def test_whose_certificates_are_trusted(ingot, hub, tmp_path):
    folder = tmp_path / "trusted"
    folder.mkdir()
    key, certificate = tmp_path / "key.pem", folder / "hub.pem"
    request = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=hub"
    request += " -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*request.split(), "-keyout", key, "-out", certificate], check=True)
    subprocess.run(["openssl", "rehash", folder], check=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    with MockHub(tls) as secure:
        secure.files = hub.files
        places = {
            "CURL_CA_BUNDLE": certificate,
            "SSL_CERT_FILE": certificate,
            "SSL_CERT_DIR": folder,
        }
        env = dict.fromkeys(places, "") | {"HF_ENDPOINT": secure.url}
        assert "certificate" in ingot("pull", REPO, status=1, env=env).stderr
        for name, place in places.items():
            ingot("pull", REPO, env=env | {name: str(place)})


@pytest.mark.parametrize(
    ("variables", "sent"),
    [
        ({"HF_TOKEN": "new", "HUGGING_FACE_HUB_TOKEN": "old"}, "Bearer new"),
        ({"HUGGING_FACE_HUB_TOKEN": "old"}, "Bearer old"),
        ({"HF_TOKEN": " \n"}, "Bearer stored"),
        ({"HF_TOKEN": "new", "HF_HUB_DISABLE_IMPLICIT_TOKEN": "1"}, None),
    ],
)
def test_which_token_is_sent(pull, hub, cache, variables, sent):
    cache.mkdir(parents=True)
    (cache.parent / "token").write_text("stored")
    pull(env=variables)
    assert set(hub.tokens) == {sent}


@pytest.mark.parametrize(
    ("status", "headers", "message"),
    [
        (401, {"X-Error-Message": "Invalid credentials in Authorization header"}, "not accepted"),
        (401, {"X-Error-Code": "GatedRepo"}, "is gated"),
        (401, {"X-Error-Code": "RepoNotFound"}, "no such repository"),
        (404, {"X-Error-Code": "RepoNotFound"}, "the token does not open"),
        (404, {"X-Error-Code": "RevisionNotFound"}, "no branch 'main'"),
        (404, {"X-Error-Code": "EntryNotFound"}, "no such file"),
        (429, {"X-Error-Code": "EgressLimitReached"}, "quota"),
        (
            403,
            {"X-Error-Message": "Access to this resource is disabled."},
            "repository is disabled",
        ),
    ],
)
def test_the_hubs_own_codes_are_explained(ingot, hub, status, headers, message):
    hub.refusal, hub.extra_headers = status, headers
    assert message in ingot("pull", REPO, status=1, env={"HF_TOKEN": "secret"}).stderr
    assert len(hub.tokens) == 1


def test_the_token_stays_with_the_hub(pull, hub):
    with MockHub() as storage:
        hub.storage, storage.files, storage.faults = storage, hub.files, ["cut"]
        assert pull(env={"HF_TOKEN": "secret"}).read_bytes() == WEIGHTS
    assert set(hub.tokens) == {"Bearer secret"}
    assert storage.tokens == [None, None]
    assert storage.downloads[-1] == ("m.gguf", 50_000)


def test_the_token_file_is_read_and_no_token_adds_a_header(ingot, pull, hub, cache):
    message = ingot("pull", REPO, status=1, env={"HF_TOKEN": "secret\r\nX-More: 1"}).stderr
    assert "HF_TOKEN" in message and "secret" not in message and not hub.tokens
    cache.mkdir(parents=True)
    (cache.parent / "token").write_bytes(b"\xef\xbb\xbfstored\r\n")
    pull()
    assert set(hub.tokens) == {"Bearer stored"}


@pytest.mark.parametrize(
    ("code", "message"),
    [(401, "set HF_TOKEN"), (403, "gated"), (404, "not found"), (200, "did not answer as a hub")],
)
def test_a_refusal_is_explained(ingot, hub, code, message):
    hub.refusal = code
    error = ingot("pull", REPO, status=1).stderr
    assert error.startswith(f"ingot: {REPO}: ") and message in error
    assert len(hub.tokens) == 1


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("files", {"../../../../m.gguf": b"x"}),
        ("commit", "../../../out"),
        ("listed_checksum", "../../../out"),
    ],
)
def test_names_from_the_server_cannot_leave_the_cache(ingot, hub, tmp_path, field, value):
    setattr(hub, field, value)
    ingot("pull", REPO, status=1)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "name",
    ["toy", "a/..", "a/b/c", "a/b:", "a/b:../c", "a/b?x", "a--b/c", "a-/b", "a/b.", "a/b.git"],
)
def test_a_malformed_name_is_wrong_usage(ingot, hub, name):
    assert "expected owner/repo" in ingot("pull", name, status=2).stderr


@pytest.mark.parametrize(
    ("variables", "folder"),
    [
        ({"HF_HUB_CACHE": "~/chosen", "HUGGINGFACE_HUB_CACHE": "~/old"}, "chosen"),
        ({"HUGGINGFACE_HUB_CACHE": "~/old"}, "old"),
        ({"HF_HOME": "~"}, "hub"),
        (
            {"HF_HOME": "$HOME/${PART}s/$NOT_SET/${PART", "PART": "disk"},
            "disks/$NOT_SET/${PART/hub",
        ),
        ({"HF_HOME": "", "XDG_CACHE_HOME": "~/xdg"}, "xdg/huggingface/hub"),
        ({"HF_HOME": "", "XDG_CACHE_HOME": ""}, ".cache/huggingface/hub"),
    ],
)
def test_the_variables_place_the_cache(pull, tmp_path, monkeypatch, variables, folder):
    monkeypatch.chdir(tmp_path)
    assert pull(env={"HOME": str(tmp_path), **variables}).parents[3] == tmp_path / folder
