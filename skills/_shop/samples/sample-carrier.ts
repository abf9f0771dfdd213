import { refusal, startSample } from './sample-server.js';

const PARCELS = new Map([
  ['SP-1001', { status: 'in_transit', location: 'Leipzig depot' }],
  ['SP-1003', { status: 'delivered', location: 'Front door' }],
]);

/** A carrier that tracks parcels and issues return labels. */
export function startSampleCarrier(port = 0) {
  let labels = 0;

  return startSample(
    {
      'GET /parcels'(_body, query) {
        const parcel = PARCELS.get(query.get('number') ?? '');
        return parcel ? [200, parcel] : refusal(404, 'UNKNOWN', 'There is no such parcel.');
      },

      'POST /labels': () => [201, { label_url: `https://carrier.example/labels/${++labels}.pdf` }],
    },
    port,
  );
}
