// Uses the client that Paddock makes for a jail's services, and so tries its types.
import { services } from "/run/paddock/services/client.mjs";

const found = await services.crm.searchCustomers({ q: "a" }).then(() => "found");
console.log(found, Object.keys(services.crm).length);
// @ts-expect-error: it is denied
services.crm.deleteCustomer;
// @ts-expect-error: there is no such plan
const invalid = services.crm.updateCustomer({ id: "1", body: { plan: "gold" } });
await invalid.catch((error) => console.log(error.status));
await services.crm.updateCustomer({ id: "1", body: { plan: "team", note: null } });
