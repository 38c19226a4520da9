//! Build helpers that the Makefile calls.

mod annotate;
mod serve;

use std::{env, path::Path, process::ExitCode};

const USAGE: &str = "usage: xtask annotate MODULE.wasm METADATA.yml OUTPUT.wasm | serve DIRECTORY PORT";

fn main() -> ExitCode {
    let arguments: Vec<_> = env::args_os().skip(1).collect();
    let outcome = match arguments.as_slice() {
        [task, module, metadata, output] if task == "annotate" => {
            annotate::run(Path::new(module), Path::new(metadata), Path::new(output))
        }
        [task, directory, port] if task == "serve" => serve::run(Path::new(directory), &port.to_string_lossy()),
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
