import { type BrokerOptions, type Context, ServiceBroker } from 'moleculer';
import type { Contender } from '../contender.js';

/** Two brokers with the same options, one hop apart. */
export function moleculer(options: BrokerOptions): Contender {
  const brokerOn = (server: string) => new ServiceBroker({ ...options, transporter: server });

  return {
    services: {
      async service({ server }) {
        const broker = brokerOn(server);

        broker.createService({ name: 'bench', actions: { echo: (ctx: Context) => ctx.params } });
        await broker.start();
        return undefined;
      },
    },

    async agent({ server }) {
      const broker = brokerOn(server);

      await broker.start();
      await broker.waitForServices('bench');
      return (message) => broker.call('bench.echo', message);
    },
  };
}

/** At its defaults it keeps no record of a call. */
export default moleculer({});
