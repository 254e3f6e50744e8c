//! Trades an Entra access token for an Azure Container Registry's refresh token.

use pintle_api::Error;
use url::Url;

use crate::{Credentials, Reference, http};

const ACR_DOMAINS: [&str; 3] = [".azurecr.io", ".azurecr.cn", ".azurecr.us"];

impl Credentials {
    /// The token is good for more than pulling, so it goes only to Azure's own registries or to loopback.
    pub async fn from_entra(image: &str, tenant_id: &str, access_token: &str) -> Result<Self, Error> {
        let image = Reference::parse(image)?;
        let (registry, origin) = (image.registry(), image.origin());
        if !may_see_entra_token(origin) {
            let message = format!(
                "{registry} is not an Azure Container Registry, so it gets no Entra token; use pullSecret"
            );
            return Err(Error::invalid("InvalidReference", message));
        }
        let form = [
            ("grant_type", "access_token"),
            ("service", registry),
            ("tenant", tenant_id),
            ("access_token", access_token),
        ];
        let request = http::direct_client(origin)?.post(format!("{origin}oauth2/exchange")).form(&form);
        let response = http::promptly(request.send()).await?;
        if !response.status().is_success() {
            let status = response.status();
            let message = format!(
                "{registry} refused the identity ({status}); check its tenant and give it the AcrPull role"
            );
            return Err(http::outage(&response).unwrap_or(Error::invalid("PullUnauthorized", message)));
        }
        http::token(response, &["refresh_token"]).await.map(Self::RefreshToken)
    }
}

fn may_see_entra_token(origin: &Url) -> bool {
    let is_acr = |host: &str| ACR_DOMAINS.iter().any(|domain| host.ends_with(domain));
    http::is_loopback(origin) || (origin.port().is_none() && origin.domain().is_some_and(is_acr))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_azure_s_registries_and_loopback_may_see_the_token() {
        let may = |host| may_see_entra_token(Reference::parse(&format!("{host}/a")).unwrap().origin());
        for host in ["a.azurecr.io", "A.AzureCR.cn", "a.azurecr.us", "127.0.0.1:5000"] {
            assert!(may(host), "{host}");
        }
        for host in ["example.com", "notazurecr.io", "a.azurecr.io.example.com", "a.azurecr.io:8443"] {
            assert!(!may(host), "{host}");
        }
    }
}
