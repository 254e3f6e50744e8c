//! The pods' name server, to which every name is the node's.

use std::io;

use tokio::net::UdpSocket;
use tokio::task::JoinHandle;

use super::ADDRESS;

const HEADER_BYTES: usize = 12;
/// The type A and the class IN.
const IPV4: [u8; 4] = [0, 1, 0, 1];

pub async fn serve() -> io::Result<JoinHandle<()>> {
    let socket = UdpSocket::bind((ADDRESS, 53)).await?;
    Ok(tokio::spawn(async move {
        let mut query = [0; 512];
        while let Ok((length, peer)) = socket.recv_from(&mut query).await {
            if let Some(answer) = answer(&query[..length]) {
                let _ = socket.send_to(&answer, peer).await;
            }
        }
    }))
}

fn answer(query: &[u8]) -> Option<Vec<u8>> {
    let name_bytes = query.get(HEADER_BYTES..)?.iter().position(|&byte| byte == 0)? + 1;
    let question = query.get(HEADER_BYTES..HEADER_BYTES + name_bytes + IPV4.len())?;
    let has_record = question.ends_with(&IPV4);
    let header = [query[0], query[1], 0x81, 0x80, 0, 1, 0, has_record.into(), 0, 0, 0, 0];
    // A pointer to the question's name; then the type, 60 seconds to live, and four bytes of data.
    let record = [&[0xc0, 12][..], &IPV4, &[0, 0, 0, 60, 0, 4], &ADDRESS.octets()].concat();
    Some([&header[..], question, if has_record { &record[..] } else { &[] }].concat())
}
