//! Unwritten exports for connections, settings and transactions.

missing! {
    AdsEcho(connection: AdsHandle, data: *mut u8, length: u16);
    AdsFindServers(options: u32, table: *mut AdsHandle);
    AdsSetCollationSequence(sequence: *mut u8);
    AdsSetFlushFlag(connection: AdsHandle, flush_every_update: u16);
    AdsSetPacketSize(connection: AdsHandle, packet_length: u16);
}
