//! Finds DuckDB's own library, and the functions of its C interface that we call.
#![allow(unsafe_code, reason = "each signature is that of duckdb.h, and the library is never unloaded")]

use std::env;
use std::ffi::{CStr, c_char, c_void};
use std::path::PathBuf;
use std::sync::OnceLock;

use sqlmend_catalog::{EngineError, ErrorClass};

use crate::connector::Outcome;

const SETTING: &str = "SQLMEND_DUCKDB_LIBRARY";
const OLDEST_VERSION: [u32; 2] = [1, 4];
const HOW_TO_GET_IT: &str = "Install it with `conda install -c conda-forge libduckdb` or `brew install duckdb`, or download \
    libduckdb from duckdb.org and set SQLMEND_DUCKDB_LIBRARY to its path. Python's duckdb package does not hold it";

/// Any of the library's objects.
pub(super) type Handle = *mut c_void;

/// `duckdb_result`, which only the library reads.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub(super) struct RawResult([u64; 3], [usize; 3]);

/// `duckdb_string_t`, which only the library reads.
#[repr(C)]
#[derive(Clone, Copy)]
pub(super) struct RawString([u64; 2]);

macro_rules! functions {
    ($($name:ident: fn($($parameter:ty),*) $(-> $result:ty)?;)*) => {
        pub(super) struct Library {
            $(pub $name: unsafe extern "C" fn($($parameter),*) $(-> $result)?,)*
            _loaded: libloading::Library,
        }

        impl Library {
            fn bind(loaded: libloading::Library) -> Result<Self, libloading::Error> {
                Ok(Self {
                    $($name: unsafe { *loaded.get(concat!("duckdb_", stringify!($name)))? },)*
                    _loaded: loaded,
                })
            }
        }
    };
}

functions! {
    library_version: fn() -> *const c_char;
    free: fn(*mut c_void);
    create_config: fn(*mut Handle) -> u32;
    set_config: fn(Handle, *const c_char, *const c_char) -> u32;
    destroy_config: fn(*mut Handle);
    open_ext: fn(*const c_char, *mut Handle, Handle, *mut *mut c_char) -> u32;
    close: fn(*mut Handle);
    connect: fn(Handle, *mut Handle) -> u32;
    disconnect: fn(*mut Handle);
    interrupt: fn(Handle);
    prepare: fn(Handle, *const c_char, *mut Handle) -> u32;
    prepare_error: fn(Handle) -> *const c_char;
    prepared_statement_type: fn(Handle) -> u32;
    destroy_prepare: fn(*mut Handle);
    execute_prepared: fn(Handle, *mut RawResult) -> u32;
    result_error: fn(*mut RawResult) -> *const c_char;
    column_count: fn(*mut RawResult) -> u64;
    column_type: fn(*mut RawResult, u64) -> u32;
    destroy_result: fn(*mut RawResult);
    fetch_chunk: fn(RawResult) -> Handle;
    data_chunk_get_size: fn(Handle) -> u64;
    data_chunk_get_vector: fn(Handle, u64) -> Handle;
    destroy_data_chunk: fn(*mut Handle);
    vector_get_data: fn(Handle) -> *mut RawString;
    vector_get_validity: fn(Handle) -> *mut u64;
    validity_row_is_valid: fn(*mut u64, u64) -> bool;
    string_t_length: fn(RawString) -> u32;
    string_t_data: fn(*mut RawString) -> *const c_char;
}

/// # Safety
/// `text` is null, or a string that the library gave and has not freed.
pub(super) unsafe fn copied(text: *const c_char) -> String {
    if text.is_null() { String::new() } else { unsafe { CStr::from_ptr(text) }.to_string_lossy().into_owned() }
}

/// Where DuckDB's packages put it. The bare name is looked for on the system's own path.
fn usual_places() -> Vec<PathBuf> {
    let name = PathBuf::from(libloading::library_filename("duckdb"));
    let mut prefixes = Vec::from_iter(env::var_os("CONDA_PREFIX").map(PathBuf::from));
    for folder in env::split_paths(&env::var_os("PATH").unwrap_or_default()) {
        if folder.is_absolute() && folder.join("duckdb").is_file() {
            prefixes.extend(folder.parent().map(PathBuf::from));
        }
    }
    prefixes.extend(["/opt/homebrew", "/usr/local"].map(PathBuf::from));
    let folder = if cfg!(windows) { "Library/bin" } else { "lib" };
    let mut places: Vec<PathBuf> = prefixes.iter().map(|prefix| prefix.join(folder).join(&name)).collect();
    places.retain(|place| place.is_absolute() && place.is_file());
    places.push(name);
    places
}

fn load_from(place: &PathBuf) -> Result<Library, String> {
    let unusable = |cause: libloading::Error| match std::error::Error::source(&cause) {
        Some(source) => source.to_string(),
        None => cause.to_string(),
    };
    let library = unsafe { libloading::Library::new(place) }.and_then(Library::bind).map_err(unusable)?;
    let version = library.version();
    let numbers: Vec<u32> = version.split('.').map_while(|number| number.parse().ok()).collect();
    if numbers[..] < OLDEST_VERSION[..] {
        let [major, minor] = OLDEST_VERSION;
        return Err(format!("{} is version {version}, and {major}.{minor} or later is needed", place.display()));
    }
    Ok(library)
}

impl Library {
    pub fn get() -> Outcome<&'static Self> {
        static LOADED: OnceLock<Library> = OnceLock::new();
        if let Some(library) = LOADED.get() {
            return Ok(library);
        }
        let places = env::var_os(SETTING)
            .filter(|named| !named.is_empty())
            .map_or_else(usual_places, |named| vec![named.into()]);
        let mut first_cause = None;
        for place in &places {
            match load_from(place) {
                Ok(library) => return Ok(LOADED.get_or_init(|| library)),
                Err(cause) => first_cause = first_cause.or(Some(cause)),
            }
        }
        let cause = first_cause.unwrap_or_default();
        Err(EngineError::new(
            ErrorClass::Input,
            format!("a DuckDB file needs DuckDB's library: {cause}. {HOW_TO_GET_IT}"),
        ))
    }

    pub fn version(&self) -> String {
        unsafe { copied((self.library_version)()) }.trim_start_matches('v').to_owned()
    }
}
