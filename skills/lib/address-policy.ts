import { isIP } from 'node:net';
import { domainToASCII } from 'node:url';
import ipaddr from 'ipaddr.js';

type Address = ipaddr.IPv4 | ipaddr.IPv6;

/** Says whether `address`, which `host` stands for, may be dialled. */
export type AddressPolicy = (host: string, address: string) => boolean;

const GLOBAL_IPV6 = ipaddr.parseCIDR('2000::/3');
const NAT64 = ipaddr.parseCIDR('64:ff9b::/96');
// Azure's platform services answer on this address, although it lies in a public range.
const AZURE_PLATFORM = ipaddr.parseCIDR('168.63.129.16/32');

/**
 * Permits public addresses, and whatever `allowList` names: host names, addresses and CIDR ranges,
 * separated by commas or spaces.
 */
export function addressPolicy(allowList: string): AddressPolicy {
  const hosts = new Set<string>();
  const ranges: [Address, number][] = [];

  for (const entry of allowList.split(/[\s,]+/).filter(Boolean)) {
    const range = isIP(entry) ? `${entry}/${isIP(entry) === 4 ? 32 : 128}` : entry;
    if (isIP(range.replace(/\/\d+$/, '')) && ipaddr.isValidCIDR(range)) {
      ranges.push(ipaddr.parseCIDR(range));
    } else if (isHostName(entry)) {
      hosts.add(canonical(entry));
    } else {
      throw new Error(
        `"${entry}" in the allow-list is not a host name, an IP address or a CIDR range. ` +
          'Leave out schemes, ports and wildcards.',
      );
    }
  }

  return (host, address) => {
    const target = destination(address);
    return (
      isPublic(target) || hosts.has(canonical(host)) || ranges.some((each) => within(target, each))
    );
  };
}

/** An IPv6 address that only wraps an IPv4 one is judged as that. */
function destination(address: string): Address {
  const parsed = ipaddr.process(address);
  return within(parsed, NAT64) ? ipaddr.fromByteArray(parsed.toByteArray().slice(12)) : parsed;
}

function isPublic(address: Address): boolean {
  if (address.range() !== 'unicast') return false;
  return address.kind() === 'ipv4'
    ? !within(address, AZURE_PLATFORM)
    : within(address, GLOBAL_IPV6);
}

function within(address: Address, range: [Address, number]): boolean {
  return address.kind() === range[0].kind() && address.match(range);
}

// A name that a URL reads as an address, such as "10.1", is more likely a slip than a wish.
function isHostName(entry: string): boolean {
  return (
    /^[\p{L}\p{M}\p{N}_.-]+$/u.test(entry) && canonical(entry) !== '' && !isIP(canonical(entry))
  );
}

function canonical(host: string): string {
  return domainToASCII(host).replace(/\.$/, '');
}
