//! The library's objects, each freed when it is dropped. Its errors leave here as its own text.
#![allow(unsafe_code, reason = "each handle comes from the library, and is used only until its owner is dropped")]

use std::ffi::CString;
use std::marker::PhantomData;
use std::ptr::null_mut;

use super::library::{Handle, Library, RawResult, copied};

const SUCCESS: u32 = 0;
const SELECT_STATEMENT: u32 = 1;
const VARCHAR: u32 = 17;
const BLOB: u32 = 18;

pub(super) type Called<T> = Result<T, String>;

/// A handle, with the function that frees it.
struct Owned(Handle, unsafe extern "C" fn(*mut Handle));

impl Drop for Owned {
    fn drop(&mut self) {
        unsafe { (self.1)(&mut self.0) }
    }
}

pub(super) struct Instance {
    library: &'static Library,
    handle: Owned,
}

pub(super) struct Connection<'a> {
    library: &'static Library,
    handle: Owned,
    instance: PhantomData<&'a Instance>,
}

pub(super) struct Statement<'a> {
    library: &'static Library,
    handle: Owned,
    connection: PhantomData<&'a Connection<'a>>,
}

struct Executed(RawResult, &'static Library);

// The library locks an instance and a connection itself.
unsafe impl Send for Instance {}
unsafe impl Sync for Instance {}
unsafe impl Sync for Connection<'_> {}

impl Drop for Executed {
    fn drop(&mut self) {
        unsafe { (self.1.destroy_result)(&mut self.0) }
    }
}

fn terminated(text: &str) -> Called<CString> {
    CString::new(text).map_err(|cause| cause.to_string())
}

impl Instance {
    pub fn open(library: &'static Library, path: &str, settings: &[(&str, &str)]) -> Called<Self> {
        let mut config = Owned(null_mut(), library.destroy_config);
        unsafe { (library.create_config)(&mut config.0) };
        for (name, value) in settings {
            if unsafe { (library.set_config)(config.0, terminated(name)?.as_ptr(), terminated(value)?.as_ptr()) }
                != SUCCESS
            {
                return Err(format!("DuckDB does not take the setting {name}"));
            }
        }
        let mut handle = Owned(null_mut(), library.close);
        let mut error = null_mut();
        if unsafe { (library.open_ext)(terminated(path)?.as_ptr(), &mut handle.0, config.0, &mut error) } != SUCCESS {
            let message = unsafe { copied(error) };
            unsafe { (library.free)(error.cast()) };
            return Err(message);
        }
        Ok(Self { library, handle })
    }

    pub fn connect(&self) -> Called<Connection<'_>> {
        let mut handle = Owned(null_mut(), self.library.disconnect);
        if unsafe { (self.library.connect)(self.handle.0, &mut handle.0) } != SUCCESS {
            return Err("DuckDB gave no connection".into());
        }
        Ok(Connection { library: self.library, handle, instance: PhantomData })
    }
}

impl Connection<'_> {
    /// It takes one statement only.
    pub fn prepare(&self, sql: &str) -> Called<Statement<'_>> {
        let mut handle = Owned(null_mut(), self.library.destroy_prepare);
        if unsafe { (self.library.prepare)(self.handle.0, terminated(sql)?.as_ptr(), &mut handle.0) } != SUCCESS {
            return Err(unsafe { copied((self.library.prepare_error)(handle.0)) });
        }
        Ok(Statement { library: self.library, handle, connection: PhantomData })
    }

    /// It stops only a statement that has already started.
    pub fn interrupt(&self) {
        unsafe { (self.library.interrupt)(self.handle.0) }
    }

    /// The rows of a statement of ours, with NULL as empty text.
    pub fn texts(&self, sql: &str) -> Called<Vec<Vec<String>>> {
        let mut rows = Vec::new();
        self.prepare(sql)?.read(|row| {
            rows.push(row.iter().map(|cell| String::from_utf8_lossy(cell.unwrap_or_default()).into_owned()).collect());
            true
        })?;
        Ok(rows)
    }
}

impl Statement<'_> {
    pub fn is_query(&self) -> bool {
        unsafe { (self.library.prepared_statement_type)(self.handle.0) == SELECT_STATEMENT }
    }

    fn executed(&self) -> Called<Executed> {
        let mut result = Executed(RawResult::default(), self.library);
        if unsafe { (self.library.execute_prepared)(self.handle.0, &mut result.0) } != SUCCESS {
            return Err(unsafe { copied((self.library.result_error)(&mut result.0)) });
        }
        Ok(result)
    }

    pub fn execute(&self) -> Called<()> {
        self.executed().map(drop)
    }

    /// Runs a query whose columns are all text or bytes, and gives its rows to `take` for as long as that says so.
    pub fn read(&self, mut take: impl FnMut(&[Option<&[u8]>]) -> bool) -> Called<()> {
        let library = self.library;
        let mut result = self.executed()?;
        let width = unsafe { (library.column_count)(&mut result.0) };
        for column in 0..width {
            if ![VARCHAR, BLOB].contains(&unsafe { (library.column_type)(&mut result.0, column) }) {
                return Err("DuckDB gave a column that is not text".into());
            }
        }
        loop {
            let chunk = Owned(unsafe { (library.fetch_chunk)(result.0) }, library.destroy_data_chunk);
            if chunk.0.is_null() {
                return Ok(());
            }
            for row in 0..unsafe { (library.data_chunk_get_size)(chunk.0) } {
                let cells: Vec<_> = (0..width).map(|column| unsafe { cell(library, &chunk, column, row) }).collect();
                if !take(&cells) {
                    return Ok(());
                }
            }
        }
    }
}

/// # Safety
/// The chunk has this row, and this column holds text or bytes.
unsafe fn cell<'a>(library: &Library, chunk: &'a Owned, column: u64, row: u64) -> Option<&'a [u8]> {
    unsafe {
        let vector = (library.data_chunk_get_vector)(chunk.0, column);
        if !(library.validity_row_is_valid)((library.vector_get_validity)(vector), row) {
            return None;
        }
        let string = (library.vector_get_data)(vector).add(row as usize);
        Some(std::slice::from_raw_parts(
            (library.string_t_data)(string).cast(),
            (library.string_t_length)(*string) as usize,
        ))
    }
}
