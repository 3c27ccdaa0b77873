//! Which of the URLs and addresses that peers give may be dialled. Nothing here does I/O.

use std::fmt;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use url::{Host, Url};

/// Every record that names a URL holds a copy of it.
const MAX_URL_BYTES: usize = 8 << 10;

/// Where connections may go.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Reach {
    /// Public addresses, over HTTPS.
    #[default]
    Public,
    /// This machine alone, over HTTP too. It is for tests.
    Loopback,
}

/// Why a destination is refused. It never quotes the URL, which may hold a secret.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Refused {
    Malformed,
    Credentials,
    NotHttps,
    NotPublic,
    NotLoopback,
}

impl Reach {
    /// Checks what a URL shows by itself, when a peer registers it. A public one passes under
    /// either reach, so that a test's requests are answered as they would be in production.
    pub fn admit(self, text: &str) -> Result<Url, Refused> {
        let url = Some(text).filter(|text| text.len() <= MAX_URL_BYTES);
        let url = (url.and_then(|text| Url::parse(text).ok())).ok_or(Refused::Malformed)?;
        if !url.username().is_empty() || url.password().is_some() {
            return Err(Refused::Credentials);
        }
        let is_for_tests = self == Self::Loopback && is_loopback(&url);
        match (url.scheme(), url.host()) {
            ("http" | "https", _) if is_for_tests => Ok(url),
            ("https", Some(host)) if may_be_public(&host) => Ok(url),
            ("https", _) => Err(Refused::NotPublic),
            _ => Err(Refused::NotHttps),
        }
    }

    /// Checks a URL that is about to be asked. If its host is a name, each of its addresses must
    /// still pass [`Self::allows`].
    pub fn dial(self, text: &str) -> Result<Url, Refused> {
        let url = self.admit(text)?;
        if self == Self::Loopback && !is_loopback(&url) {
            return Err(Refused::NotLoopback);
        }
        Ok(url)
    }

    pub fn allows(self, address: IpAddr) -> bool {
        match (self, address) {
            (Self::Loopback, _) => address.is_loopback(),
            (Self::Public, IpAddr::V4(address)) => is_public_v4(address),
            (Self::Public, IpAddr::V6(address)) => is_public_v6(address),
        }
    }
}

pub(crate) fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}

fn may_be_public(host: &Host<&str>) -> bool {
    match host {
        Host::Domain(name) => name.trim_end_matches('.').rsplit('.').next() != Some("localhost"),
        Host::Ipv4(address) => is_public_v4(*address),
        Host::Ipv6(address) => is_public_v6(*address),
    }
}

fn is_public_v4(address: Ipv4Addr) -> bool {
    !matches!(
        address.octets(),
        [0 | 10 | 127 | 224.., ..]
            | [100, 64..=127, ..]
            | [169, 254, ..]
            | [172, 16..=31, ..]
            | [192, 168, ..]
            // Protocol assignments and benchmarking, which clouds use for their own services.
            | [192, 0, 0, _]
            | [198, 18 | 19, ..]
    )
}

/// Only 2000::/3 is public, which leaves out mapped and NAT64 addresses. Within it, 6to4 and Teredo
/// lead to an IPv4 address of the peer's choice.
fn is_public_v6(address: Ipv6Addr) -> bool {
    match address.segments() {
        [0x2002, ..] | [0x2001, 0, ..] => false,
        [first, ..] => (0x2000..0x4000).contains(&first),
    }
}

impl fmt::Display for Refused {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Malformed => "the URL cannot be read, or is over 8 KiB",
            Self::Credentials => "the URL must not hold a user name or a password",
            Self::NotHttps => "the URL must use HTTPS",
            Self::NotPublic => "the URL must lead to a public address",
            Self::NotLoopback => "only loopback is dialled while loopback is allowed",
        })
    }
}

impl std::error::Error for Refused {}

#[cfg(test)]
mod tests {
    use super::Reach::{Loopback, Public};
    use super::Refused::{Credentials, Malformed, NotHttps, NotLoopback, NotPublic};

    #[test]
    fn each_reserved_range_is_refused_to_its_edges() {
        let refused = "0.0.0.0 0.255.255.255 10.0.0.0 10.255.255.255 100.64.0.0 100.127.255.255 \
            127.0.0.0 127.255.255.255 169.254.0.0 169.254.255.255 172.16.0.0 172.31.255.255 \
            192.0.0.0 192.0.0.255 192.168.0.0 192.168.255.255 198.18.0.0 198.19.255.255 224.0.0.0 \
            239.255.255.255 240.0.0.0 255.255.255.255 :: ::1 ::10.0.0.1 ::ffff:10.0.0.1 \
            ::ffff:192.0.2.1 64:ff9b::c000:201 64:ff9b:1::1 2001::1 2002:c000:201:: fc00:: fdff::1 \
            fe80:: febf::1 fec0::1 ff00:: ff02::1";
        let allowed = "1.0.0.0 9.255.255.255 11.0.0.0 100.63.255.255 100.128.0.0 126.255.255.255 \
            128.0.0.0 169.253.255.255 169.255.0.0 172.15.255.255 172.32.0.0 192.0.1.0 \
            192.167.255.255 192.169.0.0 198.17.255.255 198.20.0.0 223.255.255.255 2001:db8::1 2003::";
        for (addresses, is_allowed) in [(refused, false), (allowed, true)] {
            for address in addresses.split_whitespace() {
                let parsed = address.parse().unwrap();
                assert_eq!(Public.allows(parsed), is_allowed, "{address}");
                assert_eq!(Loopback.allows(parsed), parsed.is_loopback(), "{address}");
            }
        }
    }

    #[test]
    fn a_url_is_judged_by_the_address_that_it_spells() {
        for (url, refusal) in [
            ("https://buyer.example:8443/hooks?a=1", None),
            ("https://192.0.2.1/", None),
            ("https://localhost.example/", None),
            ("http://buyer.example/", Some(NotHttps)),
            ("file:///hooks", Some(NotHttps)),
            ("/hooks", Some(Malformed)),
            ("https://[fe80::1%25eth0]/", Some(Malformed)),
            ("https://user:secret@buyer.example/", Some(Credentials)),
            ("https://2130706433/", Some(NotPublic)),
            ("https://0x7f.1/", Some(NotPublic)),
            ("https://012.0.0.1/", Some(NotPublic)),
            ("https://[::ffff:7f00:1]/", Some(NotPublic)),
            ("https://LOCALHOST./", Some(NotPublic)),
            ("https://a.localhost/", Some(NotPublic)),
        ] {
            assert_eq!(Public.dial(url).err(), refusal, "{url}");
        }
        let long = format!("https://buyer.example/{}", "a".repeat(8 << 10));
        assert_eq!(Public.admit(&long), Err(Malformed));
    }

    #[test]
    fn the_loopback_setting_dials_nothing_else() {
        for url in ["http://127.0.0.1:1/", "https://localhost/", "http://[::1]/"] {
            assert!(Loopback.dial(url).is_ok(), "{url}");
            assert!(Public.admit(url).is_err(), "{url}");
        }
        assert!(Loopback.admit("https://buyer.example/").is_ok());
        assert_eq!(Loopback.dial("https://buyer.example/"), Err(NotLoopback));
        assert_eq!(Loopback.admit("https://10.0.0.1/"), Err(NotPublic));
        assert_eq!(Loopback.admit("http://buyer.example/"), Err(NotHttps));
    }
}
