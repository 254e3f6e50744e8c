//! The last look at the fence, as bytes leave the process.
//!
//! A request that has passed the fence still waits in the buffers of HTTP/2 and TLS, for as long as the process
//! is paused. It cannot be taken out of them, so the whole connection ends with the fence.

use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use hyper::rt::{Read, ReadBufCursor, Write};
use hyper_util::client::legacy::connect::{Connected, Connection};
use parking_lot::Mutex;

use crate::{ApiError, Fence};

/// The fence of the writes that a connection has carried. A process has one open fence at a time.
#[derive(Clone, Default)]
pub(crate) struct Carried(Arc<Mutex<Option<Fence>>>);

impl Carried {
    pub fn set(&self, fence: &Fence) {
        *self.0.lock() = Some(fence.clone());
    }

    pub fn check(&self) -> Result<(), ApiError> {
        self.0.lock().as_ref().map_or(Ok(()), Fence::check)
    }
}

pub(crate) struct Socket<T> {
    pub stream: T,
    pub carried: Carried,
}

impl<T: Connection> Connection for Socket<T> {
    fn connected(&self) -> Connected {
        self.stream.connected()
    }
}

impl<T: Read + Unpin> Read for Socket<T> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: ReadBufCursor<'_>,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_read(context, buffer)
    }
}

impl<T: Write + Unpin> Write for Socket<T> {
    fn poll_write(self: Pin<&mut Self>, context: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.poll_write_vectored(context, &[io::IoSlice::new(bytes)])
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        slices: &[io::IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        self.carried.check().map_err(io::Error::other)?;
        Pin::new(&mut self.stream).poll_write_vectored(context, slices)
    }

    fn is_write_vectored(&self) -> bool {
        self.stream.is_write_vectored()
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(context)
    }
}

#[cfg(test)]
mod tests {
    use std::time::{Duration, Instant};

    use hyper_util::rt::TokioIo;
    use tokio::io::AsyncWriteExt;

    use super::*;

    #[tokio::test]
    async fn no_byte_leaves_after_the_fence_has_closed() {
        let (fence, carried) = (Fence::until(Instant::now() + Duration::from_secs(3600)), Carried::default());
        carried.set(&fence);
        let mut socket = TokioIo::new(Socket { stream: TokioIo::new(Vec::new()), carried });
        socket.write_all(b"early").await.unwrap();
        fence.close();
        socket.write_all(b"late").await.unwrap_err();
        assert_eq!(socket.inner().stream.inner(), b"early");
    }
}
