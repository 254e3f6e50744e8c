//! Cuts one write out of a recording, with its polls and reads, and says how it ended without asking the client.

use serde_json::Value;

use super::recorded::{Exchange, error_code, is_settled, path_key};

#[derive(Clone, Debug, PartialEq)]
pub enum Outcome {
    Done,
    /// The recording stops before the operation does.
    Running,
    /// The request got this code; it is empty if the answer had none.
    Refused(String),
    /// The request was accepted, and its operation ended with this code.
    Failed(String),
}

pub struct Episode<'a> {
    pub write: &'a Exchange,
    /// The path of the URL to poll.
    pub monitor: Option<String>,
    /// Up to the first that shows an end.
    pub polls: Vec<&'a Exchange>,
    /// Of the resource, from the last poll to the next write that Azure accepted.
    pub reads: Vec<&'a Exchange>,
}

/// The URLs that an answer gives for polling, the preferred one first.
pub fn monitors(exchange: &Exchange) -> impl Iterator<Item = String> {
    let location = exchange.header("location").filter(|_| exchange.status() == 202);
    exchange.header("azure-asyncoperation").into_iter().chain(location).map(path_key)
}

impl<'a> Episode<'a> {
    /// Of the first of `exchanges`.
    pub fn cut(exchanges: &'a [Exchange]) -> Self {
        let write = &exchanges[0];
        let mut episode = Self { write, monitor: monitors(write).next(), polls: vec![], reads: vec![] };
        let mut overwritten = false;
        for later in &exchanges[1..] {
            if Some(&later.path) == episode.monitor.as_ref() && episode.polled_end().is_none() {
                episode.polls.push(later);
                episode.reads.clear();
            } else if later.path == write.path {
                overwritten |= later.is_write() && later.status() < 300;
                episode.reads.extend((later.method == "GET" && !overwritten).then_some(later));
            }
        }
        episode
    }

    pub fn polled_end(&self) -> Option<Outcome> {
        let poll = self.polls.last()?;
        if self.write.header("azure-asyncoperation").is_none() {
            return (poll.status() != 202).then_some(Outcome::Done);
        }
        match poll.body()["status"].as_str()?.to_lowercase().as_str() {
            "succeeded" => Some(Outcome::Done),
            "failed" | "canceled" => Some(Outcome::Failed(error_code(poll.body()))),
            _ => None,
        }
    }

    /// How many of the reads it takes to show that the write has had its effect.
    pub fn reads_to_end(&self) -> Option<usize> {
        let shows_end = |read: &&Exchange| match self.write.method.as_str() {
            "DELETE" => read.status() == 404,
            _ => read.is_settled_read(),
        };
        Some(self.reads.iter().position(shows_end)? + 1)
    }

    pub fn settled_bodies(&self) -> Vec<&'a Value> {
        self.reads.iter().filter(|read| read.is_settled_read()).map(|read| read.body()).collect()
    }

    pub fn outcome(&self) -> Outcome {
        let write = self.write;
        let ends_at_once = self.monitor.is_none() && (write.method != "PUT" || is_settled(write.body()));
        match write.status() {
            404 if write.method == "DELETE" => Outcome::Done,
            400.. => Outcome::Refused(error_code(write.body())),
            _ => match self.polled_end() {
                Some(end) => end,
                None if ends_at_once || self.reads_to_end().is_some() => Outcome::Done,
                None => Outcome::Running,
            },
        }
    }
}
