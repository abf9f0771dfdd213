import { DomUtils, parseDocument } from 'htmlparser2';
import { type Routes, startSample } from './sample-server.js';

const ORDERS = new Map([
  ['10000001', '<State>SHIPPED</State><TrackingNo>SP-1001</TrackingNo>'],
  ['10000002', '<State>PICKING</State><TrackingNo/>'],
  ['10000003', '<State>SHIPPED</State><TrackingNo>SP-1003</TrackingNo>'],
]);

const routes: Routes = {
  // Like many of its kind, it reports a failure with the status 200.
  'POST /query'(body) {
    const query = parseDocument(body, { xmlMode: true });
    const id = DomUtils.textContent(DomUtils.getElementsByTagName('OrderNo', query));
    const order = ORDERS.get(id);

    const result = order ? `<Code>0</Code><Order>${order}</Order>` : '<Code>404</Code>';
    return [200, `<?xml version="1.0" encoding="UTF-8"?><Response>${result}</Response>`];
  },
};

/** A warehouse management system that speaks XML. */
export const startSampleWarehouse = (port = 0) => startSample(routes, port);
