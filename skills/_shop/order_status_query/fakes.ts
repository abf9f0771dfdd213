import type { Deps } from './execute.js';

const TRACKING_NUMBERS = new Map([
  ['10000001', 'SP-1001'],
  ['10000002', ''],
  ['10000004', 'SP-LOST'],
]);

export const deps: Deps = {
  async warehouse(orderId) {
    if (orderId.startsWith('5')) throw new Error('The connection was refused.');

    const tracking_number = TRACKING_NUMBERS.get(orderId);
    return tracking_number === undefined ? undefined : { state: 'packed', tracking_number };
  },

  async carrier(number) {
    if (number !== 'SP-1001') throw new Error('HTTP 404');
    return { status: 'in_transit', location: 'Leipzig depot' };
  },
};
