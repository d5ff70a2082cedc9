//! The rule for which addresses are public. Pure: it neither resolves nor connects.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

/// Networks, with their prefix lengths, that are not on the public internet.
const RESERVED_V4: &[([u8; 4], u32)] = &[
    ([0, 0, 0, 0], 8),
    ([10, 0, 0, 0], 8),
    ([100, 64, 0, 0], 10),
    ([127, 0, 0, 0], 8),
    // Azure serves each machine's own settings at this otherwise public address.
    ([168, 63, 129, 16], 32),
    ([169, 254, 0, 0], 16),
    ([172, 16, 0, 0], 12),
    ([192, 0, 0, 0], 24),
    ([192, 0, 2, 0], 24),
    ([192, 88, 99, 0], 24),
    ([192, 168, 0, 0], 16),
    ([198, 18, 0, 0], 15),
    ([198, 51, 100, 0], 24),
    ([203, 0, 113, 0], 24),
    ([224, 0, 0, 0], 3),
];

pub fn is_public(address: IpAddr) -> bool {
    match address {
        IpAddr::V4(address) => is_public_v4(address),
        IpAddr::V6(address) => is_public_v6(address),
    }
}

fn is_public_v4(address: Ipv4Addr) -> bool {
    RESERVED_V4.iter().all(|&(network, bits)| {
        (address.to_bits() ^ u32::from_be_bytes(network)) >> (32 - bits) != 0
    })
}

fn is_public_v6(address: Ipv6Addr) -> bool {
    match address.segments() {
        // Mapped, NAT64 and 6to4 addresses lead to the IPv4 address inside them.
        [0, 0, 0, 0, 0, 0xFFFF, high, low]
        | [0x64, 0xFF9B, 0, 0, 0, 0, high, low]
        | [0x2002, high, low, ..] => {
            is_public_v4(Ipv4Addr::from_bits(u32::from(high) << 16 | u32::from(low)))
        }
        [0x2001, ..0x200 | 0xDB8, ..] | [0x3FFF, ..0x1000, ..] => false,
        [first, ..] => (0x2000..0x4000).contains(&first),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn local_and_reserved_addresses_are_not_public_in_any_spelling() {
        let addresses = "0.0.0.0 0.1.2.3 10.255.0.1 100.64.0.0 100.127.255.255 127.0.0.1 127.9.9.9 169.254.169.254 \
            168.63.129.16 172.16.0.0 172.31.255.255 192.0.0.192 192.168.1.1 198.19.0.1 224.0.0.1 255.255.255.255 :: ::1 \
            ::127.0.0.1 ::ffff:10.0.0.1 64:ff9b::7f00:1 64:ff9b:1::1 2002:c0a8:101::1 2001::1 2001:db8::1 fc00::1 \
            fd00:ec2::254 fe80::1 fec0::1 ff02::1";
        addresses
            .split(' ')
            .for_each(|address| assert!(!is_public(address.parse().unwrap()), "{address}"));
    }

    #[test]
    fn their_neighbours_are_public() {
        let addresses = "1.0.0.0 9.255.255.255 11.0.0.0 100.63.255.255 100.128.0.0 172.15.255.255 172.32.0.0 192.169.0.0 \
            223.255.255.255 ::ffff:11.0.0.1 64:ff9b::b00:1 2002:b00:1::1 2001:200::1 2a00::1";
        addresses
            .split(' ')
            .for_each(|address| assert!(is_public(address.parse().unwrap()), "{address}"));
    }
}
