//! The C interface: pointers, buffers, handles and error codes.
