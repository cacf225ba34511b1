//! Reading what a stage prints: apt's reports become progress, and the rest goes to the log.

use crate::fields::guest_words;
use crate::operations::Reporter;

/// The rest of a longer line is dropped.
const LINE_BYTES: usize = 1 << 10;

/// Installing is told in steps of so many percent.
const INSTALL_STRIDE: u64 = 20;

/// Cuts one stream into lines.
#[derive(Default)]
pub(super) struct Lines(Vec<u8>);

impl Lines {
    /// Gives the lines that these bytes complete.
    pub(super) fn push(&mut self, bytes: &[u8]) -> Vec<String> {
        let mut lines = Vec::new();
        for &byte in bytes {
            if matches!(byte, b'\n' | b'\r') {
                lines.extend(self.take());
            } else if self.0.len() < LINE_BYTES {
                self.0.push(byte);
            }
        }
        lines
    }

    /// What has come since the last line's end.
    pub(super) fn take(&mut self) -> Option<String> {
        let line = String::from_utf8_lossy(&std::mem::take(&mut self.0)).trim().to_owned();
        (!line.is_empty()).then_some(line)
    }
}

#[derive(Default)]
pub(super) struct Transcript {
    /// Of the download.
    size: Option<u64>,
    installed_percent: u64,
    /// The first error, as the later ones follow from it, or else the last line.
    complaint: String,
    has_error: bool,
}

impl Transcript {
    pub(super) fn read(&mut self, line: &str, progress: &Reporter) {
        match line.split_once(':') {
            Some(("size", bytes)) => self.size = bytes.parse().ok(),
            Some(("dlstatus", report)) => {
                if let Some((size, percent)) = self.size.zip(percent_in(report)) {
                    progress.bytes((size as f64 * percent / 100.0) as u64, Some(size));
                }
            }
            Some(("pmstatus", report)) => {
                let percent = percent_in(report).unwrap_or_default() as u64 / INSTALL_STRIDE * INSTALL_STRIDE;
                if percent > self.installed_percent {
                    self.installed_percent = percent;
                    progress.step(format!("Installing the packages: {percent}%"));
                }
            }
            _ => {
                progress.log(line);
                if !self.has_error {
                    self.has_error = line.starts_with("E: ");
                    line.strip_prefix("E: ").unwrap_or(line).clone_into(&mut self.complaint);
                }
            }
        }
    }

    /// As a sentence, or empty if nothing was printed.
    pub(super) fn complaint(&self) -> String {
        let said = guest_words(self.complaint.trim_end_matches('.'));
        if said.is_empty() { said } else { said + "." }
    }
}

/// A report is `SUBJECT:PERCENT:TEXT`, and a package's name can have a `:` in it.
fn percent_in(report: &str) -> Option<f64> {
    report.split(':').skip(1).find_map(|field| field.parse().ok()).filter(|it| (0.0..=100.0).contains(it))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn the_first_error_is_the_complaint_and_reports_are_none() {
        let (mut transcript, progress) = (Transcript::default(), Reporter::default());
        for line in ["Reading", "pmstatus:libc6:amd64:47.5:Unpacking", "pmstatus:a:NaN:b", "dlstatus:1:1e9:c"]
        {
            transcript.read(line, &progress);
        }
        assert_eq!((transcript.complaint().as_str(), transcript.installed_percent), ("Reading.", 40));
        ["E: Unable to locate \x1b", "E: Some failed.", "done"]
            .iter()
            .for_each(|it| transcript.read(it, &progress));
        assert_eq!(transcript.complaint(), "Unable to locate  .");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn lines_do_not_depend_on_where_the_stream_is_cut(text in "(a|取|\n|\r| |b{700}){0,12}", size in 1..9_usize) {
            let read = |size| {
                let mut lines = Lines::default();
                let mut all: Vec<_> = text.as_bytes().chunks(size).flat_map(|piece| lines.push(piece)).collect();
                all.extend(lines.take());
                all
            };
            prop_assert_eq!(read(size), read(usize::MAX));
            prop_assert!(read(size).iter().all(|line| line.chars().count() <= LINE_BYTES));
        }
    }
}
