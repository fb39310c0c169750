//! The OpenAPI document, generated from the handlers.

use utoipa::OpenApi;
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityScheme};
use utoipa::openapi::{Content, Ref, ResponseBuilder};

use crate::problem::{self, Problem};
use crate::routes;

#[derive(OpenApi)]
#[openapi(
    info(title = "Counterfoil", description = "A gateway between a business's AI agents and its PayPal account."),
    security(("bearer" = [])),
    components(schemas(Problem))
)]
struct Base;

pub fn openapi() -> String {
    let mut document = Base::openapi().merge_from(routes::all().into_openapi());
    let bearer = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
    document.components.get_or_insert_default().add_security_scheme("bearer", bearer);
    let problem = ResponseBuilder::new()
        .description("The request was not carried out")
        .content(problem::MEDIA_TYPE, Content::new(Some(Ref::from_schema_name("Problem"))))
        .build();
    for path in document.paths.paths.values_mut() {
        for operation in [&mut path.get, &mut path.post, &mut path.put].into_iter().flatten() {
            operation.responses.responses.insert("default".into(), problem.clone().into());
        }
    }
    document.to_pretty_json().expect("the document has only string keys") + "\n"
}
