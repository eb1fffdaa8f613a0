//! A GGUF file's settings and matrices.

use std::fs::File;
use std::io::Cursor;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use candle_core::quantized::gguf_file::{Content, Value};
use candle_core::quantized::{GgmlDType, QMatMul, QTensor};
use candle_core::{Device, Module, Tensor};
use memmap2::Mmap;

use crate::{Outcome, kernel};

pub(crate) const ARCHITECTURES: [&str; 4] = ["llama", "qwen2", "qwen3", "smollm3"];

/// In GGUF, these rotate neighbouring values, not the two halves of a head.
pub(crate) fn rotates_neighbours(architecture: &str) -> bool {
    architecture == "llama" || architecture == "smollm3"
}

#[allow(unsafe_code, reason = "model files are only ever replaced by renaming, never changed in place")]
pub(crate) fn map(path: &Path) -> Outcome<Mmap> {
    Ok(unsafe { Mmap::map(&File::open(path)?) }?)
}

pub(crate) struct Weights {
    bytes: Arc<Mmap>,
    content: Content,
    pub architecture: String,
}

enum Storage {
    /// Q8_0 that our kernel reads where it lies, so that a model starts at once and is in memory once.
    Mapped(Arc<Mmap>, Range<usize>),
    Loaded(Arc<QTensor>, QMatMul),
}

pub(crate) struct Matrix {
    storage: Storage,
    pub rows: usize,
    pub columns: usize,
}

impl Weights {
    pub fn open(path: &Path) -> Outcome<Self> {
        let bytes = Arc::new(map(path)?);
        let content = Content::read(&mut Cursor::new(&bytes[..])).map_err(|_| "it is not a GGUF file")?;
        let architecture = content
            .metadata
            .get("general.architecture")
            .and_then(|name| name.to_string().ok())
            .cloned()
            .unwrap_or_default();
        if !ARCHITECTURES.contains(&architecture.as_str()) {
            return Err(
                format!("its architecture is {architecture:?}, and only {} can run", ARCHITECTURES.join(", ")).into()
            );
        }
        Ok(Self { bytes, content, architecture })
    }

    pub fn value(&self, key: &str) -> Option<&Value> {
        self.content.metadata.get(key)
    }

    pub fn count(&self, setting: &str) -> Outcome<usize> {
        let value = self.value(&format!("{}.{setting}", self.architecture)).and_then(|value| value.to_u64().ok());
        Ok(value.filter(|&count| count > 0).ok_or_else(|| format!("it does not give {setting}"))? as usize)
    }

    pub fn number(&self, setting: &str) -> Option<f32> {
        self.value(&format!("{}.{setting}", self.architecture))?.to_f32().ok()
    }

    pub fn has(&self, name: &str) -> bool {
        self.content.tensor_infos.contains_key(name)
    }

    fn load(&self, name: &str) -> Outcome<QTensor> {
        Ok(self.content.tensor(&mut Cursor::new(&self.bytes[..]), name, &Device::Cpu)?)
    }

    pub fn vector(&self, name: &str, length: usize) -> Outcome<Vec<f32>> {
        let vector = self.load(name)?.dequantize(&Device::Cpu)?.to_vec1()?;
        if vector.len() == length { Ok(vector) } else { Err(format!("{name} has the wrong size").into()) }
    }

    pub fn optional_vector(&self, name: &str, length: usize) -> Outcome<Option<Vec<f32>>> {
        self.has(name).then(|| self.vector(name, length)).transpose()
    }

    /// `rows` is checked if it is known.
    pub fn matrix(&self, name: &str, rows: Option<usize>, columns: usize) -> Outcome<Matrix> {
        let info = self.content.tensor_infos.get(name).ok_or_else(|| format!("it lacks {name}"))?;
        let shape = info.shape.dims2()?;
        if shape != (rows.unwrap_or(shape.0), columns) {
            return Err(format!("{name} has the wrong size").into());
        }
        let storage =
            if info.ggml_dtype == GgmlDType::Q8_0 && kernel::is_available() && columns.is_multiple_of(kernel::BLOCK) {
                let start = (self.content.tensor_data_offset + info.offset) as usize;
                let range = start..start + shape.0 * kernel::row_bytes(columns);
                self.bytes.get(range.clone()).ok_or("the file is cut short")?;
                Storage::Mapped(Arc::clone(&self.bytes), range)
            } else {
                let tensor = Arc::new(self.load(name)?);
                Storage::Loaded(Arc::clone(&tensor), QMatMul::from_arc(tensor)?)
            };
        Ok(Matrix { storage, rows: shape.0, columns })
    }
}

impl Matrix {
    /// Each of the input's vectors times the matrix.
    pub fn apply(&self, input: &[f32]) -> Outcome<Vec<f32>> {
        match &self.storage {
            Storage::Mapped(bytes, range) => Ok(kernel::multiply(&bytes[range.clone()], self.columns, input)),
            Storage::Loaded(_, product) => {
                let input = Tensor::from_slice(input, (input.len() / self.columns, self.columns), &Device::Cpu)?;
                Ok(product.forward(&input)?.flatten_all()?.to_vec1()?)
            }
        }
    }

    pub fn lookup(&self, rows: &[u32]) -> Outcome<Vec<f32>> {
        if rows.iter().any(|&row| row as usize >= self.rows) {
            return Err("the tokenizer does not belong to this model".into());
        }
        match &self.storage {
            Storage::Mapped(bytes, range) => {
                let size = kernel::row_bytes(self.columns);
                Ok(rows
                    .iter()
                    .flat_map(|&row| kernel::dequantise(&bytes[range.start + row as usize * size..][..size]))
                    .collect())
            }
            Storage::Loaded(tensor, _) => {
                Ok(tensor.embedding(&Tensor::new(rows, &Device::Cpu)?)?.flatten_all()?.to_vec1()?)
            }
        }
    }
}
