import { describe, expect, test } from 'vitest';
import { addressPolicy } from '../../skills/lib/address-policy.js';

// The policy is a pure function: no address in this file is ever dialled.
describe('with no allow-list', () => {
  const permits = addressPolicy('');

  test.each([
    ...['0.0.0.0', '127.0.0.1', '127.255.0.9', '10.0.0.1', '172.16.0.1', '172.31.255.255'],
    ...['192.168.1.1', '169.254.169.254', '100.64.0.1', '168.63.129.16', '192.0.0.192'],
    ...['198.18.0.1', '224.0.0.1', '240.0.0.1', '255.255.255.255'],
    ...['::', '::1', 'fe80::1', 'fe80::1%eth0', 'fd00:ec2::254', 'fec0::1', 'ff02::1'],
    ...['::ffff:10.0.0.1', '::ffff:7f00:1', '::7f00:1', '64:ff9b::a00:1', '64:ff9b:1::1'],
    ...['2002:a00:1::', '2001::1', '2001:db8::1'],
  ])('refuses %s', (address) => {
    expect(permits('site.test', address)).toBe(false);
  });

  test.each([
    ...['93.184.215.14', '172.32.0.1', '100.128.0.1', '2606:2800:21f::1'],
    ...['::ffff:93.184.215.14', '64:ff9b::5db8:d70e'],
  ])('permits %s', (address) => {
    expect(permits('site.test', address)).toBe(true);
  });
});

describe('an allow-list', () => {
  const permits = addressPolicy(' Wiki.Corp., bücher.corp 10.1.0.0/16,192.168.1.5, fd12::/16,::1');

  test.each([
    ['wiki.corp', '10.9.9.9', true],
    ['wiki.corp.', '10.9.9.9', true],
    ['xn--bcher-kva.corp', '10.9.9.9', true],
    ['sub.wiki.corp', '10.9.9.9', false],
    ['any.test', '10.1.255.1', true],
    ['any.test', '::ffff:10.1.0.1', true],
    ['any.test', '10.2.0.1', false],
    ['any.test', '192.168.1.5', true],
    ['any.test', '192.168.1.6', false],
    ['any.test', 'fd12::9', true],
    ['any.test', 'fd13::9', false],
    ['any.test', '::1', true],
  ])('judges %s at %s: %s', (host, address, expected) => {
    expect(permits(host, address)).toBe(expected);
  });

  test.each([
    ...['http://wiki.corp', 'wiki.corp:8080', '*.corp'],
    ...['10.0.0.0/33', '10.0.0.0/', '10.0.0.0/8/8', '10.1', '10.0.0.256'],
  ])('refuses the entry %s by name', (entry) => {
    expect(() => addressPolicy(`wiki.corp,${entry}`)).toThrow(`"${entry}"`);
  });
});
