"""Embeddings and reranking, against onnxruntime and tokenizers."""

import json

import numpy as np
import openai
import pytest
from huggingface_hub import hf_hub_download
from onnx_models import noise, run_onnxruntime, save
from serving import Server
from tokenizers import Tokenizer, processors

MINILM = "Xenova/all-MiniLM-L6-v2"
TEXTS = ["A cat sat on the mat.", "", "Kätzchen 🧭 " * 30, "Prices fell."]

# Each token's place and type count, so a pair that is joined wrongly gets another score.
RERANKER = """g (int64[B, N] input_ids, int32[B, N] token_type_ids, int64[B, N] position_ids)
    => (float[B, 1] logits) {
    w = Gather(words, input_ids)
    t = Gather(types, token_type_ids)
    p = Gather(places, position_ids)
    sum = Add(w, t)
    product = Mul(sum, p)
    logits = ReduceMean<axes = [1]>(product)
}"""
BERT_IDS = ("[SEP]", 102), ("[CLS]", 101)
JOINERS = {
    "template": None,
    "bert": processors.BertProcessing(*BERT_IDS),
    "roberta": processors.RobertaProcessing(*BERT_IDS),
}


@pytest.fixture(scope="module")
def minilm():
    try:
        return [hf_hub_download(MINILM, name) for name in ("onnx/model.onnx", "tokenizer.json")]
    except OSError as error:
        pytest.skip(f"cannot download MiniLM: {error}")


def read_tokenizer(path):
    tokenizer = Tokenizer.from_file(str(path))
    tokenizer.no_padding()
    tokenizer.no_truncation()
    return tokenizer


@pytest.fixture(scope="module")
def folder(minilm, tmp_path_factory):
    root = tmp_path_factory.mktemp("encoders")
    weights = {"words": noise(0, 30522), "types": noise(1, 2), "places": noise(2, 32)}
    for name in [*JOINERS, "first"]:
        (root / name).mkdir()
        tokenizer = read_tokenizer(minilm[1])
        tokenizer.post_processor = JOINERS.get(name) or tokenizer.post_processor
        tokenizer.save(str(root / name / "tokenizer.json"))
        if name in JOINERS:
            (root / name / "config.json").write_text('{"max_position_embeddings": 32}')
            save(root / name / f"{name}.onnx", RERANKER, weights)
    (root / "first" / "first.onnx").symlink_to(minilm[0])
    (root / "first" / "1_Pooling").mkdir()
    (root / "first" / "1_Pooling" / "config.json").write_text('{"pooling_mode_cls_token": true}')
    return root


@pytest.fixture(scope="module")
def server(ingot, folder):
    with Server(ingot, f"{MINILM}:onnx/model.onnx", *sorted(folder.glob("*/*.onnx"))) as running:
        yield running


def unit(vector):
    return vector / np.linalg.norm(vector)


@pytest.fixture(scope="module")
def states(minilm):
    def encode(text):
        ids = np.array([read_tokenizer(minilm[1]).encode(text).ids])
        sample = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
        return run_onnxruntime(minilm[0], sample)["last_hidden_state"][0]

    return [encode(text) for text in TEXTS]


def embed(server, model, given, **options):
    answer = server.client.embeddings.create(model=model, input=given, **options)
    assert [item.index for item in answer.data] == list(range(len(answer.data)))
    return np.array(
        [item.embedding for item in answer.data], np.float32
    ), answer.usage.prompt_tokens


def test_embeddings(server, states, minilm):
    found, tokens = embed(server, MINILM, TEXTS)
    assert np.allclose(found, [unit(own.mean(axis=0)) for own in states], atol=1e-5)
    assert tokens == sum(map(len, states))
    assert np.array_equal(embed(server, MINILM, TEXTS, encoding_format="float")[0], found)
    assert np.array_equal(embed(server, MINILM, TEXTS[2])[0], found[2:3])
    assert np.array_equal(
        embed(server, MINILM, read_tokenizer(minilm[1]).encode(TEXTS[0]).ids)[0], found[:1]
    )
    assert np.allclose(embed(server, MINILM, TEXTS[0], dimensions=8)[0], unit(found[0, :8]))


def test_pooling_is_as_published(server, states):
    assert np.allclose(
        embed(server, "first", TEXTS)[0], [unit(own[0]) for own in states], atol=1e-5
    )


def test_a_typed_control_token_stays_text(server):
    assert embed(server, MINILM, "[SEP]")[1] == 5


def test_a_long_text_is_cut_only_on_request(server):
    with pytest.raises(openai.BadRequestError, match="item 2 makes 602 tokens.*takes 512"):
        embed(server, MINILM, ["a", "a " * 600])
    cut, tokens = embed(server, MINILM, "a " * 600, extra_body={"truncate": True})
    assert tokens == 512 and np.array_equal(cut, embed(server, MINILM, "a " * 510)[0])


@pytest.mark.parametrize("name", JOINERS)
def test_reranking(server, folder, name):
    query, documents = "where is the cat", [*TEXTS, "one two three"]
    tokenizer = read_tokenizer(folder / name / "tokenizer.json")
    tokenizer.enable_truncation(32, strategy="only_second")
    expected = []
    for pair in (tokenizer.encode(query, document) for document in documents):
        sample = {
            "input_ids": np.array([pair.ids]),
            "token_type_ids": np.array([pair.type_ids], np.int32),
        }
        sample["position_ids"] = np.arange(len(pair.ids))[None]
        logit = run_onnxruntime(folder / name / f"{name}.onnx", sample)["logits"].item()
        expected.append(1 / (1 + np.exp(-logit)))
    request = {"model": name, "query": query, "documents": [{"text": documents[0]}, *documents[1:]]}
    assert server.refusal("/v1/rerank", request)["code"] == "context_length_exceeded"
    request |= {"truncate": True, "top_n": 4, "return_documents": True}
    results = server.post("/v1/rerank", request)["results"]
    order = np.argsort(expected)[::-1][:4].tolist()
    assert [(r["index"], r["document"]["text"]) for r in results] == [
        (i, documents[i]) for i in order
    ]
    assert np.allclose([r["relevance_score"] for r in results], np.take(expected, order), atol=1e-6)


@pytest.mark.parametrize(
    ("path", "request_", "message"),
    [
        ("/v1/embeddings", {"input": []}, "expected a text"),
        ("/v1/embeddings", {"input": [[]]}, "item 1 is empty"),
        ("/v1/embeddings", {"input": [30522]}, "below 30522"),
        ("/v1/embeddings", {"input": ["a"] * 2049}, "at most 2048"),
        ("/v1/embeddings", {"input": "a", "dimensions": 385}, "from 1 to 384"),
        ("/v1/embeddings", {"input": "a", "model": "bert"}, "'bert' does not embed"),
        ("/v1/completions", {"prompt": "a", "model": MINILM}, "does not generate"),
        ("/v1/rerank", {"query": "a", "documents": [1]}, "item 1 is neither"),
        ("/v1/rerank", {"query": "a " * 40, "documents": ["b"], "truncate": True}, "takes 32"),
    ],
)
def test_bad_requests(server, path, request_, message):
    assert message in server.refusal(path, json.dumps(request_))["message"]
