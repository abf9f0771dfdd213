// `npm run samples`: each server takes the port at which the shop's skills will look for it.
import { startSampleCarrier } from './sample-carrier.js';
import { startSampleOffice } from './sample-office.js';
import { startSampleWarehouse } from './sample-warehouse.js';

const SAMPLES = [
  ['warehouse', startSampleWarehouse, process.env.SHOP_WMS_URL, 4281],
  ['carrier', startSampleCarrier, process.env.SHOP_CARRIER_URL, 4282],
  ['office', startSampleOffice, process.env.SHOP_OFFICE_URL, 4283],
] as const;

for (const [name, start, url, usualPort] of SAMPLES) {
  const sample = await start(url ? Number(new URL(url).port) : usualPort);
  console.log(`The sample ${name} is at ${sample.url}`);
}
