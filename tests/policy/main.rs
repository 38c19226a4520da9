//! The policy's tests that are not case files.

mod case_files;
mod causes;
mod docs;
mod dumps;
mod field;
mod layers;
mod obstacles;
mod paging;
mod revisions;
mod robustness;
mod standing;
mod template;
mod tracking;
mod uses;
mod verdicts;
mod world;
