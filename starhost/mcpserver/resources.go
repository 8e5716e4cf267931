package mcpserver

import (
	"context"
	"encoding/json"
	"net/url"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/starhost-dev/starhost/builtins/extension"
	"github.com/starhost-dev/starhost/starhost"
)

const (
	pageScheme   = "starhost"
	pageMIMEType = "text/markdown"
	// codeResourceNotFound is the error code for an unknown resource in protocol versions before 2026-07-28.
	codeResourceNotFound = -32002
)

// formatPageURI returns the URI of a skill or documentation page. Its path is the file's path in the extension package.
func formatPageURI(page starhost.Page) string {
	path := "/docs/" + page.Name + ".md"
	if page.Skill {
		path = "/skills/" + page.Name + "/SKILL.md"
	}
	return (&url.URL{Scheme: pageScheme, Host: page.Extension, Path: path}).String()
}

func listResources(listing *starhost.Listing) []*mcp.Resource {
	list := []*mcp.Resource{}
	for i := range listing.Resources {
		spec := &listing.Resources[i]
		list = append(list, &mcp.Resource{
			URI: spec.Name, Name: spec.Label, Title: spec.Title, Description: spec.Description, MIMEType: spec.MIMEType, Meta: buildSpecMeta(spec),
		})
	}
	for _, page := range listing.Pages {
		list = append(list, &mcp.Resource{URI: formatPageURI(page), Name: page.Name, Description: page.Summary, MIMEType: pageMIMEType})
	}
	return list
}

func listTemplates(listing *starhost.Listing) []*mcp.ResourceTemplate {
	list := []*mcp.ResourceTemplate{}
	for i := range listing.Templates {
		spec := &listing.Templates[i]
		list = append(list, &mcp.ResourceTemplate{
			URITemplate: spec.Name, Name: spec.Label, Title: spec.Title, Description: spec.Description, MIMEType: spec.MIMEType, Meta: buildSpecMeta(spec),
		})
	}
	return list
}

// loadResource reads uri as a documentation page, or as a host resource if no page matches.
func (s *Server) loadResource(ctx context.Context, uri string) (*starhost.Resource, error) {
	if strings.HasPrefix(uri, pageScheme+":") {
		catalog := s.host.Catalog(ctx)
		for _, page := range catalog.Pages {
			if extension.NormalizeURI(formatPageURI(page)) == extension.NormalizeURI(uri) {
				return &starhost.Resource{Type: "resource", URI: uri, MIMEType: pageMIMEType, Text: page.Text, ResponseMetadata: catalog.ResponseMetadata}, nil
			}
		}
	}
	return s.host.Resource(ctx, uri)
}

func (s *Server) readResource(ctx context.Context, uri string, isModernClient bool) (mcp.Result, error) {
	resource, err := s.loadResource(ctx, uri)
	if err != nil {
		protocolErr := newProtocolError(err, resource.ResponseMetadata)
		if details := getErrorDetails(err); details.Code == starhost.CodeNotFound {
			protocolErr.Data = json.RawMessage(appendObject(nil, appendJSONString([]byte(`"uri":`), uri), protocolErr.Data))
			if !isModernClient {
				protocolErr.Code = codeResourceNotFound
			}
		}
		return nil, protocolErr
	}
	embedded, err := convertContent(resource.Content)
	if err != nil {
		return nil, err
	}
	contents := []*mcp.ResourceContents{embedded.(*mcp.EmbeddedResource).Resource}
	if text := formatNotice(resource.ResponseMetadata); text != "" {
		contents = append(contents, &mcp.ResourceContents{URI: pageScheme + ":notice", MIMEType: "text/plain", Text: text})
	}
	return &mcp.ReadResourceResult{Contents: contents, Cacheable: newNoCachePolicy()}, nil
}
