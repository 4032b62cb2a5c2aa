"""The structs and constants of include/ingot, under their C names less the prefix."""

from ctypes import (
    CFUNCTYPE,
    POINTER,
    Structure,
    Union,
    c_bool,
    c_char_p,
    c_double,
    c_int,
    c_int32,
    c_int64,
    c_size_t,
    c_uint32,
    c_uint64,
    c_void_p,
)

BACKEND_LOGGER = 0x100
CPU_THREADS = 0x1000
CPU_GRAPH_DEBUG = 0x280
GRAPH_ACTIVATIONS = 0x200
GRAPH_FALLBACK = 0x204
LOAD_SHAPE = 0x500
MODEL_BACKEND = 0x300
MODEL_CHUNK = 0x301
MODEL_GPU_LAYERS = 0x304
SESSION_CONTEXT = 0x400

ENCODE_ADD_SPECIAL = 1
ENCODE_PARSE_SPECIAL = 2
LOG_INFO = 2
MAX_RANK = 8
GRAPH_MEMORY = c_size_t(-1).value


class Version(Structure):
    _fields_ = [("major", c_uint32), ("minor", c_uint32), ("patch", c_uint32)]


class ConfigValue(Union):
    _fields_ = [("integer", c_int64), ("text", c_char_p), ("pointer", c_void_p)]


class Config(Structure):
    _fields_ = [("key", c_uint32), ("value", ConfigValue)]


WriteLog = CFUNCTYPE(None, c_void_p, c_int, c_char_p)


class Logger(Structure):
    _fields_ = [("write", WriteLog), ("user", c_void_p), ("level", c_int)]


class Shape(Structure):
    _fields_ = [("rank", c_size_t), ("dims", c_int64 * MAX_RANK)]


class Binding(Structure):
    _fields_ = [("tensor", c_void_p), ("data", c_void_p), ("bytes", c_size_t), ("shape", Shape)]


class DebugOutput(Structure):
    _fields_ = [
        ("struct_size", c_size_t),
        ("node", c_char_p),
        ("op", c_char_p),
        ("name", c_char_p),
        ("is_intermediate", c_bool),
        ("type", c_int),
        ("shape", Shape),
        ("data", c_void_p),
        ("bytes", c_size_t),
    ]


OnOutput = CFUNCTYPE(c_bool, c_void_p, POINTER(DebugOutput))


class DebugCallback(Structure):
    _fields_ = [("struct_size", c_size_t), ("on_output", OnOutput), ("user", c_void_p)]


class TokenList(Structure):
    _fields_ = [("ids", POINTER(c_int32)), ("count", c_size_t), ("capacity", c_size_t)]


class ChatMessage(Structure):
    _fields_ = [("role", c_char_p), ("content", c_char_p)]


class ModelInfo(Structure):
    _fields_ = [
        ("architecture", c_char_p),
        ("vocabulary", c_size_t),
        ("context", c_size_t),
        ("chunk", c_size_t),
        ("parameters", c_uint64),
        ("weight_bytes", c_uint64),
        ("type", c_int),
        ("backend", c_void_p),
        ("type_label", c_char_p),
    ]


class BatchToken(Structure):
    _fields_ = [("id", c_int32), ("sequence", c_int32), ("wants_logits", c_bool)]


class Sampling(Structure):
    _fields_ = [
        ("struct_size", c_size_t),
        ("repeat_penalty", c_double),
        ("frequency_penalty", c_double),
        ("presence_penalty", c_double),
        ("penalty_window", c_size_t),
        ("temperature", c_double),
        ("top_k", c_size_t),
        ("top_p", c_double),
        ("min_p", c_double),
        ("seed", c_uint64),
    ]


OnText = CFUNCTYPE(c_bool, c_void_p, c_void_p, c_size_t)


class Generation(Structure):
    _fields_ = [
        ("struct_size", c_size_t),
        ("messages", POINTER(ChatMessage)),
        ("message_count", c_size_t),
        ("prompt", POINTER(c_int32)),
        ("prompt_count", c_size_t),
        ("sequence", c_int32),
        ("max_tokens", c_size_t),
        ("sampling", POINTER(Sampling)),
        ("stops", POINTER(c_char_p)),
        ("stop_count", c_size_t),
        ("on_text", OnText),
        ("user", c_void_p),
    ]


class GenerationReport(Structure):
    _fields_ = [
        ("finish", c_int),
        ("prompt_tokens", c_size_t),
        ("reused_tokens", c_size_t),
        ("generated_tokens", c_size_t),
        ("prefill_ns", c_uint64),
        ("decode_ns", c_uint64),
    ]
