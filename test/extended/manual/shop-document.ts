/** The OpenAPI document that the manual imports. */
export const SHOP_DOCUMENT = `
openapi: 3.0.3
info: { title: Shop API, version: "1" }
servers: [{ url: "https://shop.example.com/v1" }]
security: [{ staff: [] }]
components: { securitySchemes: { staff: { type: http, scheme: bearer } } }
paths:
  /orders/{id}:
    parameters: [{ name: id, in: path, required: true, schema: { type: string } }]
    get: { operationId: getOrder, tags: [orders] }
    delete: { operationId: cancelOrder, tags: [orders], summary: Cancels an order that has not been sent. }
  /products:
    get: { operationId: listProducts, tags: [products] }
`;
