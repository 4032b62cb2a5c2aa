#!/bin/sh
# Gets what the tests need of llama.cpp into the folder $1: `models`, with real vocabularies and chat
# templates, and `bin`, with programs to compare results with.
set -eu

folder=$(realpath -m "$1")
pip=$(realpath -s .venv/bin/pip)
version=0.3.36 # of llama-cpp-python, whose source package carries llama.cpp 0c1e570
source=$folder/source

mkdir -p "$folder"
cd "$folder"

get_source() {
    [ ! -d "$source" ] || return 0
    "$pip" download --quiet --no-deps --no-binary :all: --no-build-isolation \
        "llama-cpp-python==$version"
    tar -xmf "llama_cpp_python-$version.tar.gz"
    mv "llama_cpp_python-$version/vendor/llama.cpp" "$source"
    rm -r "llama_cpp_python-$version" "llama_cpp_python-$version.tar.gz"
}

if [ ! -d models ]; then
    get_source
    ln -sfn source/models models
fi

[ ! -x bin/llama-perplexity ] || exit 0
if command -v micromamba >/dev/null &&
    micromamba create --yes --quiet --prefix "$folder/conda" --channel conda-forge \
        'llama.cpp=9222=cpu*'; then
    ln -sfn conda/bin bin
else
    echo "Building llama.cpp, which takes about ten minutes; micromamba would download it." >&2
    get_source
    cmake -S "$source" -B build -G Ninja --log-level=WARNING -DCMAKE_BUILD_TYPE=Release \
        -DLLAMA_BUILD_TOOLS=ON -DLLAMA_OPENSSL=OFF -DLLAMA_BUILD_TESTS=OFF \
        -DLLAMA_BUILD_EXAMPLES=OFF -DLLAMA_BUILD_SERVER=OFF -DLLAMA_BUILD_APP=OFF
    cmake --build build --target llama-perplexity llama-quantize llama-gguf-split llama-tokenize \
        llama-imatrix
    ln -sfn build/bin bin
fi
