TARGET := $(or $(CARGO_TARGET_DIR),target)
TOOLS := scripts/tools.sh
# Always the whole workspace in one profile: anything else changes features, and wasmtime is compiled again.
NATIVE := --locked --release --workspace
# The harness is otherwise not optimised, to build sooner.
QUICK_HARNESS := $(NATIVE) --config profile.release.package.revkeeper-e2e.opt-level=2
WAPC := --locked --lib --profile wasm --target wasm32-unknown-unknown
MODULE := $(WAPC) -p revkeeper-policy --features wapc
WEB := --locked --lib -p revkeeper-web --release --target wasm32-unknown-unknown
BINDGEN := --locked -p revkeeper-web --features bindgen --bin bindgen
AGREEMENT := --features revkeeper-cases/agreement
PORT := 8000
# The scenarios mostly wait for a control plane, so more of them run at once than there are cores.
export RUST_TEST_THREADS ?= 4

.PHONY: help build wasm page web browser control-plane format lint agreement test demo bench simulate soak sabotage fuzz
.PHONY: lint-native lint-rest packaging generate image push push-module archive check-install node-tools test-node causes gate node-shell

help: ## List these commands
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  make %-14s %s\n", $$1, $$2 }' Makefile

build: wasm ## Build dist/revkeeper and dist/annotated-policy.wasm
	cargo build $(NATIVE) --bin revkeeper
	cp "$(TARGET)/release/revkeeper" dist/revkeeper.partial
	mv dist/revkeeper.partial dist/revkeeper

wasm: ## Build only dist/annotated-policy.wasm
	$(TOOLS) wasm-cargo rustc $(MODULE) --crate-type cdylib
	cargo build $(NATIVE) --bin xtask
	"$(TARGET)/release/xtask" annotate "$(TARGET)/wasm32-unknown-unknown/wasm/revkeeper_policy.wasm" \
		policy-metadata.yml dist/annotated-policy.wasm

page: ## Build the web UI's static files in dist/web
	$(TOOLS) wasm-cargo rustc $(WEB) --crate-type cdylib
	rm -rf dist/web
	cargo run $(BINDGEN) -- "$(TARGET)/wasm32-unknown-unknown/release/revkeeper_web.wasm" dist/web/pkg
	cp web/page/* dist/web
	cp -R tests/dumps dist/web/examples

web: page ## Build the web UI and serve it on loopback, on PORT=8000
	cargo run --locked -p xtask -- serve dist/web $(PORT)

web/node_modules: web/package-lock.json
	$(TOOLS) npm --prefix web ci --no-audit --no-fund
	touch $@

control-plane: ## Get etcd, kube-apiserver, kube-controller-manager and kubectl, unless they are on PATH
	$(TOOLS) control-plane

format: ## Format all Rust code
	cargo fmt --all

lint: lint-native lint-rest ## Check formatting, and run clippy, shellcheck, eslint and tsc

lint-native:
	cargo clippy $(NATIVE) --all-targets $(AGREEMENT) --features revkeeper-fuzz/engine -- -D warnings
	cargo clippy $(NATIVE) --test node $(AGREEMENT) --features revkeeper-fuzz/engine -- -D warnings

lint-rest: page web/node_modules
	cargo fmt --all --check
	$(TOOLS) wasm-cargo clippy $(MODULE) -p accept-all -- -D warnings
	$(TOOLS) wasm-cargo clippy $(WEB) -- -D warnings
	@# As a build, which reuses the dependencies that `page` compiled; `cargo clippy` would check them all again.
	RUSTC_WORKSPACE_WRAPPER=clippy-driver cargo rustc $(BINDGEN) -- -D warnings
	$(TOOLS) npm --prefix web run lint
	$(TOOLS) shellcheck scripts/*.sh e2e/src/node/serve.sh cli/src/commands/completion.bash .ci/run
	$(TOOLS) actionlint

agreement: wasm page ## Check that both WebAssembly builds answer the policy's tests as the native build does
	cargo test $(NATIVE) $(AGREEMENT) --test cases --test policy --test agreement

browser:
	$(TOOLS) browser

test: browser packaging control-plane image page web/node_modules ## Run every test that needs no root, on a real control plane and in Chromium too
	@XTASK="$(abspath $(TARGET))/release/xtask" scripts/test.sh $(NATIVE) $(AGREEMENT)

# The tools are fetched and the programs built as you. Only the sandbox runs under SUDO, which gets your PATH and cache.
SANDBOX := $(if $(SUDO),$(SUDO) -E env "HOME=$$HOME" "PATH=$$PATH:/usr/sbin:/sbin") scripts/sandbox.sh

node-tools: packaging ## Get the control plane, kubelet, kube-scheduler, containerd, runc, CNI plugins and busybox
	$(TOOLS) node

.PHONY: root
root:
	@$(SANDBOX) --check

test-node: root node-tools image ## Run the scenarios on a real node, or only those that match ONLY=TEXT; needs root, or SUDO=sudo
	cargo test $(NATIVE) --test node --no-run --message-format=json-render-diagnostics >"$(TARGET)/node-test.json"
	$(SANDBOX) "$$(sed -n 's/.*"executable":"\([^"]*\/deps\/node-[0-9a-f]*\)".*/\1/p' "$(TARGET)/node-test.json")" $(ONLY)

causes: root node-tools build ## Play failures on a real node, and score what status says; ONLY="TEXT ..." picks some, SAVE=1 saves their dumps
	cargo build $(NATIVE) --bin causes
	@$(SANDBOX) "$(TARGET)/release/causes" $(if $(SAVE),--save) $(ONLY)

gate: root node-tools build ## Play good and broken releases on a real node, and score wait; ONLY="TEXT ..." picks some, BUSY=1 loads the cores
	cargo build $(NATIVE) --bin gate
	@$(SANDBOX) "$(TARGET)/release/gate" $(if $(BUSY),--busy) $(ONLY)

node-shell: root node-tools image ## Open a shell on a throwaway real node, or NODES=2, or run SCRIPT=FILE there; needs root, or SUDO=sudo
	cargo build $(NATIVE) --bin node-shell
	@$(SANDBOX) "$(TARGET)/release/node-shell" $(if $(SCRIPT),sh "$(SCRIPT)")

demo: control-plane build ## Make a mess on a throwaway control plane, and watch revkeeper clear it
	cargo build $(NATIVE) --bin demo
	@"$(TARGET)/release/demo"

bench: control-plane image ## Run the benchmarks, or only those in BENCH="NAME ..."; fails on a regression beyond the noise
	$(TOOLS) jq --version
	$(TOOLS) wasm-cargo rustc $(WAPC) -p accept-all --crate-type cdylib
	"$(TARGET)/release/xtask" annotate "$(TARGET)/wasm32-unknown-unknown/wasm/accept_all.wasm" \
		policy-metadata.yml dist/accept-all.wasm
	cargo build $(QUICK_HARNESS) --bin bench
	@REVKEEPER_PROGRAM=dist/revkeeper-static "$(TARGET)/release/bench" $(BENCH)

simulate: ## Play OPERATIONS=1000000 faulted operations in a simulated cluster; SEED=N repeats a run
	cargo build $(NATIVE) --bin simulate
	@"$(TARGET)/release/simulate" $(or $(OPERATIONS),1000000) $(SEED)

soak: control-plane build ## Run OPERATIONS=10000 random operations under faults; SEED=N repeats a run
	cargo build $(QUICK_HARNESS) --bin soak
	@"$(TARGET)/release/soak" $(or $(OPERATIONS),10000) $(SEED)

sabotage: ## Check that the simulator catches each build in e2e/sabotage, or only SABOTAGE="NAME ..."
	cargo build $(NATIVE) --bin simulate
	scripts/sabotage.sh "$(abspath $(TARGET))" "$(SABOTAGE)" $(or $(OPERATIONS),300000) $(or $(SEED),1)

fuzz: ## Fuzz the waPC entry and each parser for DURATION=60 seconds, or only FUZZ="NAME ..."
	scripts/fuzz.sh "$(TARGET)/fuzz" $(or $(DURATION),60) $(FUZZ)

OUT := dist

packaging: ## Get helm, oras, promtool and docker-registry, unless they are on PATH
	$(TOOLS) packaging

generate: format wasm ## Write the chart's data, the docs' tables and the expected output from the metadata and the rules
	"$(TARGET)/release/xtask" generate
	UPDATE_EXPECT=1 cargo test $(NATIVE) --test cli -- ownership:: promises::

# The one feature by which the workspace differs. Without it, a build of this package compiles wasmtime a second time.
UNIFIED := --features kube/runtime
INSTALL_FLAGS := $(UNIFIED)

# The flag goes to the last crate alone, so the binary is only linked again. That takes its place in the target
# directory, until the second command puts the usual one back.
image: build ## Build dist/image.tar, an OCI archive, and dist/revkeeper-static, the binary in it
	cargo rustc --locked --release -p revkeeper --bin revkeeper $(UNIFIED) -- -C target-feature=+crt-static
	cp "$(TARGET)/release/revkeeper" dist/revkeeper-static
	cargo build $(NATIVE) --bin revkeeper
	@certificates=$(or $(CERTIFICATES),$$($(TOOLS) certificates)) && \
		scripts/image.sh dist/revkeeper-static dist/annotated-policy.wasm "$$certificates" dist/image.tar

push: image ## Publish the module, the image and the chart under REGISTRY; PLAIN_HTTP=true for one without TLS
	@scripts/publish.sh "$(REGISTRY)" dist/annotated-policy.wasm "$(TARGET)/release/xtask" "$(OUT)" dist/image.tar

push-module: wasm ## Publish only the module, as REGISTRY/revkeeper-policy
	@scripts/push.sh "$(REGISTRY)" dist/annotated-policy.wasm "$(TARGET)/release/xtask" "$(OUT)"

archive: image ## Pack a release archive for this machine into dist/, with its checksum
	@scripts/archive.sh dist/revkeeper-static dist/annotated-policy.wasm "$(OUT)"

INSTALL = cargo install --force --locked --git "file://$(CURDIR)" --rev "$$(git -C "$(CURDIR)" rev-parse HEAD)" \
	--target-dir "$(abspath $(TARGET))" $(INSTALL_FLAGS)

check-install: control-plane ## Try `cargo install --git` on the last commit, outside the checkout, with and without the feature wasm
	cd / && $(INSTALL) --root "$(abspath $(TARGET))/installed/small" --no-default-features revkeeper
	cd / && $(INSTALL) --root "$(abspath $(TARGET))/installed/whole" revkeeper
	@# Afterwards, because cargo install takes the binary out of the target directory.
	$(MAKE) build
	REVKEEPER_INSTALLED="$(abspath $(TARGET))/installed" \
		cargo test $(NATIVE) --test scenarios -- --ignored what_cargo_installs
