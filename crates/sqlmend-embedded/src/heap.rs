//! Keeps a layer's working memory for the next layer.
//!
//! glibc gives large blocks back to the system as soon as they are freed. Faulting them in again, for every layer,
//! takes an eighth of the time to read a prompt.

#[allow(unsafe_code, reason = "mallopt takes two numbers, and holds the allocator's own lock")]
pub(crate) fn retain_freed_blocks() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, 32 << 20);
        libc::mallopt(libc::M_TRIM_THRESHOLD, 64 << 20);
    }
}
