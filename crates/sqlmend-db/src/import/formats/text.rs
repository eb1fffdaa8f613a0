//! A file of text, in whatever encoding it was saved.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8};
use encoding_rs_io::DecodeReaderBytesBuilder;

use sqlmend_catalog::sentence;

use crate::import::notes::{Notes, note};
use crate::import::{Fallible, Fault, ImportOptions};

const CHUNK_BYTES: usize = 64 << 10;
/// Past the first character that is not ASCII.
const CHUNKS_FOR_DETECTION: usize = 2;
const SAMPLE_BYTES: u64 = 256 << 10;
pub(super) const MAX_ROW_BYTES: u64 = 16 << 20;

pub(super) struct Text {
    path: PathBuf,
    encoding: &'static Encoding,
    pub sample: String,
    pub expected_lines: u64,
}

fn detect(path: &Path) -> Fallible<&'static Encoding> {
    let mut file = BufReader::with_capacity(CHUNK_BYTES, File::open(path)?);
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    if let Some((encoding, _)) = Encoding::for_bom(file.fill_buf()?) {
        return Ok(encoding);
    }
    let mut telling = 0;
    while telling < CHUNKS_FOR_DETECTION && !file.fill_buf()?.is_empty() {
        telling += usize::from(detector.feed(file.buffer(), false));
        file.consume(CHUNK_BYTES);
    }
    Ok(detector.guess(None, Utf8Detection::Allow))
}

pub(super) fn too_long(line: u64) -> Fault {
    Fault::Refused(format!("row {line} is longer than {} MB; check that its quotes are closed", MAX_ROW_BYTES >> 20))
}

impl Text {
    pub fn open(path: &Path, options: &ImportOptions) -> Fallible<Self> {
        let named = |label: &String| {
            Encoding::for_label(label.as_bytes()).ok_or_else(|| {
                Fault::Refused(format!("`{label}` is not an encoding; give one such as utf-8, gbk or windows-1252"))
            })
        };
        let encoding = options.encoding.as_ref().map_or_else(|| detect(path), named)?;
        let mut text = Self { path: path.to_owned(), encoding, sample: String::new(), expected_lines: 0 };
        let mut bytes = Vec::new();
        text.reader()?.take(SAMPLE_BYTES).read_to_end(&mut bytes)?;
        if bytes.contains(&0) {
            return Err(Fault::Refused("it is not text; if it is UTF-16, give --encoding utf-16le, and if it is a workbook, end its name in .xlsx".into()));
        }
        text.sample = String::from_utf8_lossy(&bytes).into_owned();
        text.expected_lines = path.metadata()?.len() * text.sample.lines().count() as u64 / bytes.len().max(1) as u64;
        Ok(text)
    }

    /// As UTF-8, from the start.
    pub fn reader(&self) -> Fallible<impl Read + use<>> {
        let mut builder = DecodeReaderBytesBuilder::new();
        Ok(builder
            .encoding(Some(self.encoding))
            .bom_override(true)
            .strip_bom(true)
            .build_with_buffer(File::open(&self.path)?, vec![0; CHUNK_BYTES])?)
    }

    pub fn notes(&self) -> Notes {
        Vec::from_iter(
            (self.encoding != UTF_8)
                .then(|| note(sentence!("read as {} (--encoding sets another)", self.encoding.name()))),
        )
    }
}
