//! The grammar of Advantage SQL, and the trees that it gives.
