PYTHON ?= python3
BIN := .venv/bin
EXTRAS := .[torch,parquet,plots,ray,serve,dev]
INSTALLED := .venv/.installed
INSTALLED_FOR_DEMO := .venv/.installed-for-demo
PYTEST_FLAGS := -q --numprocesses auto --maxprocesses 4 --dist loadfile

.PHONY: install demo test test-lowest test-engine-configs test-transformers-serve test-llama-cpp lint bench gpu-check

# Many containers set this, and every command that a test starts would then compile torch anew.
unexport PYTHONDONTWRITEBYTECODE

# pip would compile the modules on one core. A few are for a later Python and fail, as with pip.
# The checks skip this step, since they import only a quarter of the modules.
install: $(INSTALLED)
	$(BIN)/python -m compileall -qq -j0 .venv/lib wmk || true

$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --no-compile --constraint constraints.txt --editable "$(EXTRAS)"
	touch $@

# Only what generating and detecting need. Modules are compiled as they are first imported.
$(INSTALLED_FOR_DEMO): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --no-compile --constraint constraints.txt --editable ".[torch]"
	touch $@

demo: $(INSTALLED_FOR_DEMO)
	PATH="$(CURDIR)/$(BIN):$$PATH" sh examples/demo.sh

test: $(INSTALLED)
	$(BIN)/pytest $(PYTEST_FLAGS)

# The tests again, with every direct dependency at the lowest version that pyproject.toml allows.
test-lowest: $(INSTALLED)
	$(PYTHON) -m venv --clear .venv-lowest
	$(BIN)/python tests/lowest_versions.py > .venv-lowest/lowest.txt
	.venv-lowest/bin/pip install --quiet --constraint .venv-lowest/lowest.txt --editable "$(EXTRAS)"
	.venv-lowest/bin/pytest $(PYTEST_FLAGS)

# These three need real engines, which go in a folder of their own.
ENGINES := $(CURDIR)/.engines
CHECK_ENGINE := WMK_ENGINES="$(ENGINES)" $(BIN)/pytest -q -s

# Only the config classes are loaded, from the wheels, so neither engine is installed.
test-engine-configs: $(INSTALLED)
	$(BIN)/pip download --quiet --no-deps --only-binary :all: --dest .engines/wheels vllm==0.36.0 sglang==1.0.1
	$(CHECK_ENGINE) tests/real_engines/check_configs.py

test-transformers-serve: $(INSTALLED)
	$(BIN)/pip install --quiet --no-deps --upgrade --target .engines/serve accelerate==1.16.0
	$(CHECK_ENGINE) tests/real_engines/check_transformers_serve.py

test-llama-cpp: $(INSTALLED) .engines/llama/.installed
	$(CHECK_ENGINE) tests/real_engines/check_llama_cpp.py

# wmk goes beside the engine with no extras, and so with no torch. The converter runs in .venv.
.engines/llama/.installed:
	micromamba create --yes --quiet --prefix "$(ENGINES)/llama" --channel conda-forge python=3.11 pip llama-cpp-python 'llama.cpp=*=cpu*'
	.engines/llama/bin/pip install --quiet --no-compile --constraint constraints.txt --editable .
	$(BIN)/pip install --quiet --no-deps --upgrade --target .engines/convert gguf==0.19.0 sentencepiece mistral-common==1.13.1 tiktoken pydantic-extra-types pycountry
	touch $@

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The peer has tokenizers 1.0, which cannot be installed beside transformers.
.venv-peer:
	$(PYTHON) -m venv $@
	$@/bin/pip install --quiet tokenizers==1.0.1 msgspec

bench: install .venv-peer
	@test -n "$(CORPUS)" || { echo 'Name JSON Lines of prose: make bench CORPUS=prose.jsonl'; exit 2; }
	$(BIN)/python benchmarks/scaling.py "$(CORPUS)" --peer .venv-peer/bin/python $(if $(CHAT),--chat "$(CHAT)") \
		$(if $(CHAT_TOKENIZER),--chat-tokenizer "$(CHAT_TOKENIZER)")
	$(BIN)/python benchmarks/speed.py "$(CORPUS)"
	$(BIN)/python benchmarks/generation.py "$(CORPUS)"

# Installs nothing, so that it runs with no network, on whatever torch the GPU's machine has.
GPU_PYTHON ?= $(if $(wildcard $(BIN)/python),$(BIN)/python,$(PYTHON))
gpu-check:
	WMK_REQUIRE_GPU=1 $(GPU_PYTHON) -m pytest -q -m gpu tests/test_gpu.py tests/prf tests/detector/test_card.py tests/generation/test_on_card.py tests/generation/test_watermarker.py
	PYTHONPATH=. $(GPU_PYTHON) benchmarks/gpu.py
