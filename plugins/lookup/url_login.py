# Copyright (c) 2026 the gpulab.cuda developers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
name: url_login
short_description: The login that a host's variables have for a URL of its plan (private)
version_added: 0.4.0
author: gpulab.cuda developers (!UNKNOWN)
description:
  - Private to the collection's roles, which give it to the Windows modules; it may change in any release.
options:
  _terms:
    description: Texts with URLs in them.
  proxy:
    description: Whether to give the proxy's login instead.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Download a file
  ansible.windows.win_get_url:
    url: "{{ url }}"
    dest: C:\file
    url_password: "{{ query('gpulab.cuda.url_login', url)[0]['password'] | default(omit) }}"
"""

RETURN = r"""
_raw:
  description: For each URL that has a login, the C(url), the C(user), the C(password), and the URL C(with_login).
  type: list
  elements: dict
"""

from collections.abc import Mapping

from ansible.plugins.lookup import LookupBase

from ..module_utils._download.logins import URL, login_for
from ..plugin_utils._ansible.url_logins import read_logins
from ..plugin_utils._ansible.variables import Variables


class LookupModule(LookupBase):  # type: ignore[misc]
    def run(self, terms: list[str], variables: Mapping[str, object], **options: object) -> list[dict[str, str]]:
        self.set_options(direct=options)
        logins = read_logins(Variables(variables, self._templar.template).read)
        found = {url: login_for(url, logins["sites"]) for term in terms for url in URL.findall(str(term))}
        if self.get_option("proxy"):
            found = {login.place: login for login in logins["proxy"]}
        return [
            {"url": url, "user": login.user, "password": login.password, "with_login": login.put_into(url)}
            for url, login in found.items()
            if login
        ]
