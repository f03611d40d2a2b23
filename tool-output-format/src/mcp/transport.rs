//! Applies an adapter's `exclude` and `redact` to the messages that bypass a tool router.

use rmcp::model::{JsonRpcMessage, ServerJsonRpcMessage, ServerResult};
use rmcp::service::RxJsonRpcMessage;
use rmcp::transport::{IntoTransport, Transport};
use rmcp::{ErrorData, RoleServer};

use super::adapter::Adapter;

impl Adapter {
    /// Makes `exclude` and `redact` apply to everything else that an rmcp server sends: resources,
    /// prompts, notifications, requests and the results of tasks.
    ///
    /// It skips the results of `tools/call`, so give the adapter to the router too.
    ///
    /// ```no_run
    /// # use rmcp::ServiceExt;
    /// # use tool_output_format::{ToolOutputFormat, mcp::Adapter};
    /// # struct Server;
    /// # impl rmcp::ServerHandler for Server {}
    /// # async fn serve(transport: impl rmcp::transport::Transport<rmcp::RoleServer> + 'static) {
    /// let adapter = Adapter::new(ToolOutputFormat::new().exclude(["*password"]));
    /// let running = Server.serve(adapter.wrap_transport(transport)).await;
    /// # }
    /// ```
    pub fn wrap_transport<T, E, A>(
        &self,
        transport: T,
    ) -> impl Transport<RoleServer, Error = E> + use<T, E, A>
    where
        T: IntoTransport<RoleServer, E, A>,
        E: std::error::Error + Send + Sync + 'static,
    {
        SanitizingTransport {
            adapter: self.clone(),
            inner: transport.into_transport(),
        }
    }
}

struct SanitizingTransport<T> {
    adapter: Adapter,
    inner: T,
}

impl<T> SanitizingTransport<T> {
    /// The message to send in place of `message`, if any.
    fn sanitize_outgoing(&self, message: ServerJsonRpcMessage) -> Option<ServerJsonRpcMessage> {
        let request_id = match &message {
            JsonRpcMessage::Response(reply) => match reply.result {
                ServerResult::CallToolResult(_) => return Some(message),
                _ => Some(reply.id.clone()),
            },
            JsonRpcMessage::Error(reply) => reply.id.clone(),
            _ => None,
        };
        let json = serde_json::to_string(&message).ok()?;
        let sanitized = match self.adapter.sanitize_message(&json) {
            Ok(None) => return Some(message),
            Ok(Some(json)) => serde_json::from_str(&json).ok(),
            Err(_) => None,
        };
        sanitized.or_else(|| {
            let reason = "the reply was withheld, since it cannot be checked for secrets";
            let error = ErrorData::internal_error(reason, None);
            Some(JsonRpcMessage::error(error, Some(request_id?)))
        })
    }
}

impl<T: Transport<RoleServer>> Transport<RoleServer> for SanitizingTransport<T> {
    type Error = T::Error;

    fn send(
        &mut self,
        message: ServerJsonRpcMessage,
    ) -> impl Future<Output = Result<(), Self::Error>> + Send + 'static {
        let pending = self
            .sanitize_outgoing(message)
            .map(|message| self.inner.send(message));
        async move {
            match pending {
                Some(pending) => pending.await,
                None => Ok(()),
            }
        }
    }

    fn receive(&mut self) -> impl Future<Output = Option<RxJsonRpcMessage<RoleServer>>> + Send {
        self.inner.receive()
    }

    fn close(&mut self) -> impl Future<Output = Result<(), Self::Error>> + Send {
        self.inner.close()
    }
}
