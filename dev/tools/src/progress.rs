//! Progress as plain lines, for logs and pipes.

use std::fmt::Arguments;
use std::io::{Write, stderr};

use rattler::install::{Reporter, Transaction};
use rattler_conda_types::{PrefixRecord, RepoDataRecord};

/// Unlike `eprintln!`, this is seen while a test runs.
pub fn say(line: Arguments) {
    let _ = writeln!(stderr(), "{line}");
}

pub struct PlainLines;

impl Reporter for PlainLines {
    fn on_populate_cache_start(&self, operation: usize, record: &RepoDataRecord) -> usize {
        let package = &record.package_record;
        let megabytes = package.size.unwrap_or_default() as f64 / 1e6;
        say(format_args!("  fetching {} {} ({megabytes:.1} MB)", package.name.as_source(), package.version));
        operation
    }

    fn on_link_start(&self, operation: usize, record: &RepoDataRecord) -> usize {
        say(format_args!("  installing {}", record.package_record.name.as_source()));
        operation
    }

    fn on_transaction_start(&self, _: &Transaction<PrefixRecord, RepoDataRecord>) {}
    fn on_transaction_operation_start(&self, _: usize) {}
    fn on_transaction_operation_complete(&self, _: usize) {}
    fn on_transaction_complete(&self) {}
    fn on_populate_cache_complete(&self, _: usize) {}
    fn on_validate_complete(&self, _: usize) {}
    fn on_download_progress(&self, _: usize, _: u64, _: Option<u64>) {}
    fn on_download_completed(&self, _: usize) {}
    fn on_unlink_complete(&self, _: usize) {}
    fn on_link_complete(&self, _: usize) {}
    fn on_post_link_complete(&self, _: usize, _: bool) {}
    fn on_pre_unlink_complete(&self, _: usize, _: bool) {}

    fn on_validate_start(&self, entry: usize) -> usize {
        entry
    }

    fn on_download_start(&self, entry: usize) -> usize {
        entry
    }

    fn on_unlink_start(&self, operation: usize, _: &PrefixRecord) -> usize {
        operation
    }

    fn on_post_link_start(&self, _: &str, _: &str) -> usize {
        0
    }

    fn on_pre_unlink_start(&self, _: &str, _: &str) -> usize {
        0
    }
}
