import { render } from 'preact';

render(<h1>skillmesh</h1>, document.body);
