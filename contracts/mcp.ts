/** How skillmesh introduces itself to MCP clients and servers. */
export const MCP_NAME = 'skillmesh';

/** The field of a skill's output that holds MCP content blocks: images, audio and resources. */
export const MCP_CONTENT = 'mcp_content';
