//! Build helpers that the Makefile calls.

mod annotate;
mod declared;
mod generated;
mod package;
mod publish;
mod serve;

use std::{env, path::Path, process::ExitCode};

const USAGE: &str = "usage: xtask annotate MODULE.wasm METADATA.yml OUTPUT.wasm | serve DIRECTORY PORT
       xtask generate | check [TAG] | version | artifact-hub REPOSITORY | oci-annotations REPOSITORY
       xtask image-index INDEXES.json | chart-values MODULE IMAGE-REPOSITORY IMAGE-DIGEST";

fn main() -> ExitCode {
    let arguments: Vec<_> = env::args_os().skip(1).collect();
    let outcome = match arguments.as_slice() {
        [task, module, metadata, output] if task == "annotate" => {
            annotate::run(Path::new(module), Path::new(metadata), Path::new(output))
        }
        [task, directory, port] if task == "serve" => serve::run(Path::new(directory), &port.to_string_lossy()),
        [task] if task == "generate" => generated::write(),
        [task, tag @ ..] if task == "check" && tag.len() < 2 => {
            generated::check(&generated::read, tag.first().map(|tag| tag.to_string_lossy()).as_deref())
        }
        [task] if task == "version" => {
            println!("{}", generated::VERSION);
            Ok(())
        }
        [task, repository] if task == "artifact-hub" => {
            generated::artifact_hub(&generated::read, Some(&repository.to_string_lossy())).map(|text| print!("{text}"))
        }
        [task, repository] if task == "oci-annotations" => generated::metadata(&generated::read)
            .map(|metadata| println!("{}", metadata.oci_annotations(&repository.to_string_lossy()))),
        [task, indexes] if task == "image-index" => generated::read(&indexes.to_string_lossy())
            .and_then(|indexes| publish::image_index(&indexes))
            .map(|index| print!("{index}")),
        [task, module, repository, digest] if task == "chart-values" => {
            let [module, repository, digest] = [module, repository, digest].map(|it| it.to_string_lossy());
            generated::read("chart/values.yaml")
                .and_then(|values| publish::chart_values(&values, &module, &repository, &digest))
                .map(|values| print!("{values}"))
        }
        _ => {
            eprintln!("{USAGE}");
            return ExitCode::from(2);
        }
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("xtask: {error:#}");
            ExitCode::FAILURE
        }
    }
}
