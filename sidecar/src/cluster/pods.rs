//! Listing all the pods of a large cluster in few requests.
//!
//! Each page costs the API server time in proportion to the pods that are still to come. From 1.33 it sends a list as
//! it encodes it, so pages can be large. Older ones build each page in memory, and are asked for small ones.

use http_body_util::BodyExt;
use revkeeper_inventory::protobuf::PodStream;
use revkeeper_policy::model::read::Placed;

use super::{Call, Client, Error};
use crate::cluster::root_cause;

/// Few enough to arrive within the API server's minute, and to fit in its memory if it has to read them from etcd.
const LARGE_PAGE_SIZE: usize = 25_000;
/// So few that the memory which one batch frees is still at hand for the next.
const PODS_AT_ONCE: usize = 4;

impl Client {
    /// Goes on with a listing from the token `next`, and returns the token for what is left, which is empty at the end.
    ///
    /// After a failure that is the token of the page that failed. Small pages then take over, with their retries and
    /// their reports, so `take` may be given a pod twice.
    pub(super) async fn large_pages(
        &self,
        list: &Call<'_>,
        mut next: String,
        take: &mut impl FnMut(Vec<Placed>),
    ) -> String {
        if !self.version().await.is_ok_and(|version| streams_lists(&version)) {
            return next;
        }
        while !next.is_empty() {
            let call = list.clone().query("limit", LARGE_PAGE_SIZE).query("continue", &next);
            match self.in_time(&call, self.large_page(&call, take)).await {
                Ok(token) => next = token,
                Err(error) => {
                    tracing::debug!("going on with small pages: {error}");
                    break;
                }
            }
        }
        next
    }

    async fn large_page(&self, call: &Call<'_>, take: &mut impl FnMut(Vec<Placed>)) -> Result<String, Error> {
        let (mut body, mut stream, mut pods) = (self.stream(call).await?, PodStream::default(), Vec::new());
        while let Some(frame) = body.frame().await {
            let frame = frame.map_err(|error| self.unreachable(root_cause(&error)))?;
            stream.push(&frame.into_data().unwrap_or_default(), &mut pods).map_err(|error| call.unreadable(error))?;
            if pods.len() >= PODS_AT_ONCE {
                take(std::mem::take(&mut pods));
            }
        }
        take(pods);
        Ok(stream.finish().map_err(|error| call.unreadable(error))?.next)
    }
}

fn streams_lists(version: &str) -> bool {
    let minor = version.strip_prefix("v1.").and_then(|rest| rest.split('.').next()?.parse::<u32>().ok());
    minor.is_some_and(|minor| minor >= 33)
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_a_server_that_is_known_to_stream_is_asked_for_large_pages() {
        let versions = ["v1.33.0", "v1.34.3-eks-1", "v1.32.9", "v1.4.0", "unknown"];
        assert_eq!(versions.map(super::streams_lists), [true, true, false, false, false]);
    }
}
