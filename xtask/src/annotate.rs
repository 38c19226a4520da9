//! Writes the policy's metadata into the module, as `kwctl annotate` does. policy-server refuses a module without it.

use std::{fs, path::Path, process};

use anyhow::{Context, Result, ensure};
use serde_json::{Map, Value};
use wasm_encoder::{CustomSection, Module, Section};

const SECTION: &str = "io.kubewarden.metadata";
/// Kubewarden has no default for these.
const REQUIRED: [&str; 2] = ["rules", "mutating"];

pub fn run(module: &Path, metadata: &Path, output: &Path) -> Result<()> {
    let wasm = fs::read(module).with_context(|| format!("cannot read {}", module.display()))?;
    let yaml = fs::read_to_string(metadata).with_context(|| format!("cannot read {}", metadata.display()))?;
    let annotated = annotate(wasm, &yaml)
        .with_context(|| format!("cannot annotate {} with {}", module.display(), metadata.display()))?;
    replace(output, &annotated).with_context(|| format!("cannot write {}", output.display()))
}

fn annotate(mut wasm: Vec<u8>, yaml: &str) -> Result<Vec<u8>> {
    ensure!(wasm.starts_with(&Module::HEADER), "the module is not WebAssembly");
    let mut metadata: Map<String, Value> = serde_saphyr::from_str(yaml).context("the metadata is not a YAML map")?;
    for key in REQUIRED {
        ensure!(metadata.contains_key(key), "the metadata has no `{key}`");
    }
    // kwctl asks the module for this, so by convention the file leaves it out.
    metadata.insert("protocolVersion".into(), "v1".into());
    CustomSection { name: SECTION.into(), data: serde_json::to_vec(&metadata)?.into() }.append_to(&mut wasm);
    Ok(wasm)
}

/// By a rename, so that a running test never reads half a module.
fn replace(path: &Path, content: &[u8]) -> Result<()> {
    if let Some(directory) = path.parent() {
        fs::create_dir_all(directory)?;
    }
    let partial = path.with_extension(format!("{}.partial", process::id()));
    fs::write(&partial, content)?;
    Ok(fs::rename(partial, path)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    const METADATA: &str = include_str!("../../policy-metadata.yml");

    #[test]
    fn the_section_follows_the_module_and_has_the_workspace_version() {
        let annotated = annotate(Module::new().finish(), METADATA).unwrap();
        let name = annotated.windows(SECTION.len()).position(|bytes| bytes == SECTION.as_bytes()).unwrap();
        let section: Value = serde_json::from_slice(&annotated[name + SECTION.len()..]).unwrap();

        assert!(annotated.starts_with(&Module::HEADER));
        assert_eq!(section["protocolVersion"], "v1");
        assert_eq!(section["annotations"]["io.kubewarden.policy.version"], env!("CARGO_PKG_VERSION"));
    }

    #[test]
    fn bad_input_is_refused_with_its_cause() {
        for (wasm, yaml, cause) in [
            (b"\x7fELF".to_vec(), METADATA, "the module is not WebAssembly"),
            (Module::new().finish(), "- rules", "the metadata is not a YAML map"),
            (Module::new().finish(), "rules: []", "the metadata has no `mutating`"),
        ] {
            assert_eq!(annotate(wasm, yaml).unwrap_err().to_string(), cause);
        }
    }
}
