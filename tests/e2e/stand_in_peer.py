"""Stands in for a peer's llama-bench or llama-quantize, by the name that it is run under.

Its rate follows from its arguments, and it logs each run beside its folder.
"""

import json
import shutil
import sys
from pathlib import Path

program = Path(sys.argv[0])
if program.name == "llama-quantize":
    shutil.copy(sys.argv[1], sys.argv[2])
    sys.exit()

words = [word for word in sys.argv[1:] if word != "--no-warmup"]
options = dict(zip(words[::2], words[1::2], strict=True))
with (program.parents[1] / "log").open("a") as log:
    print(json.dumps({"peer": program.parent.name, **options}), file=log)
if (program.parent / "broken").exists():
    sys.exit("the stand-in is broken")

tokens = int(options["-p"]) + int(options["-n"])
flash_attention_helps = tokens > 512
rate = 100
rate += 20 * ("IQ4_XS" in options["-m"])
rate += 5 * ((options.get("-fa") == "1") == flash_attention_helps)
rate += 125 * (options.get("-rtr") == "1")
print(json.dumps([{"build_commit": "abc123", "samples_ns": [tokens * 1e9 / rate]}]))
