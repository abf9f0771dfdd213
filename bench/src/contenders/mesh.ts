import { dataOf, mesh } from '../mesh.js';

export default mesh((client) => (message) => client.invoke('echo', message).then(dataOf));
