TARGET := $(or $(CARGO_TARGET_DIR),target)
TOOLS := scripts/tools.sh
# Always the whole workspace in one profile: anything else changes features, and wasmtime is compiled again.
NATIVE := --locked --release --workspace
MODULE := --locked --lib -p revkeeper-policy --features wapc --profile wasm --target wasm32-unknown-unknown

.PHONY: help build wasm control-plane lint test demo bench

help: ## List these commands
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  make %-14s %s\n", $$1, $$2 }' Makefile

build: wasm ## Build dist/revkeeper and dist/annotated-policy.wasm
	cargo build $(NATIVE)
	cp "$(TARGET)/release/revkeeper" dist/revkeeper.partial
	mv dist/revkeeper.partial dist/revkeeper

wasm: ## Build only dist/annotated-policy.wasm
	$(TOOLS) wasm-cargo rustc $(MODULE) --crate-type cdylib
	cargo build $(NATIVE) --bin xtask
	"$(TARGET)/release/xtask" annotate "$(TARGET)/wasm32-unknown-unknown/wasm/revkeeper_policy.wasm" \
		policy-metadata.yml dist/annotated-policy.wasm

control-plane: ## Get etcd, kube-apiserver, kube-controller-manager and kubectl, unless they are on PATH
	$(TOOLS) control-plane

lint: ## Check formatting, and run clippy and shellcheck
	cargo fmt --all --check
	cargo clippy --locked --workspace --all-targets -- -D warnings
	$(TOOLS) wasm-cargo clippy $(MODULE) -- -D warnings
	$(TOOLS) shellcheck scripts/*.sh .ci/run

test: control-plane build ## Run every test, including the scenarios on a real control plane
	cargo test $(NATIVE)

demo: control-plane build ## Make a mess on a throwaway control plane, and watch revkeeper clear it
	@"$(TARGET)/release/demo"

bench: control-plane build ## Run the benchmarks, or only those in BENCH="NAME ..."; fails if a target is missed
	@"$(TARGET)/release/bench" $(BENCH)
